/* A list to pick from. */
#include "client/terminal/menu.h"

#include "client/terminal/keys.h"
#include "client/terminal/layout.h"
#include "common/mem.h"

#include <ctype.h>
#include <sys/param.h>

/* Nobody reads and answers within SEEN_MS. */
enum { SEEN_MS = 300, TYPING_PAUSE_MS = 1000, HOLD_MS = 250 };

struct choice *menu_add(struct menu *m, const char *word, const char *label, const char *value)
{
	struct choice *c = PUSH(m->choices, m->count);
	*c = (struct choice){ .word = word ? xstrdup(word) : xformat("%zu", m->count),
			      .label = xstrdup(label),
			      .value = xstrdup(value) };
	return c;
}

static bool is_typing(struct typing t)
{
	return t.last_key_ms && t.now_ms < t.last_key_ms + TYPING_PAUSE_MS;
}

bool menu_is_armed(const struct menu *m, struct typing t)
{
	return !m->guarded || (m->shown_ms && t.now_ms >= m->shown_ms + SEEN_MS && !is_typing(t));
}

static bool has_selection(const struct menu *m)
{
	return m->held.size || m->moved || !m->no_default;
}

static enum menu_result pick(struct menu *m, bool confirmed)
{
	struct choice *c = &m->choices[m->at];
	bool named = m->held.size;
	buf_cut(&m->held, 0);
	if (c->tickable && (named || !confirmed))
		c->ticked = !c->ticked;
	m->writing = c->takes_text;
	return m->writing || (c->tickable && !confirmed) ? MENU_TOOK : MENU_PICKED;
}

/* Holds the key if it goes on spelling a choice's word. */
static bool hold(struct menu *m, uint32_t key, uint64_t now_ms)
{
	for (size_t i = 0; i < m->count && key < 0x80 && key_is_text(key); i++) {
		const char *word = m->choices[i].word;
		if (strncasecmp(word, buf_str(&m->held), m->held.size) == 0 &&
		    word[m->held.size] == tolower((int)key)) {
			buf_add_char(&m->held, (char)key);
			m->held_ms = now_ms;
			m->at = i;
			return true;
		}
	}
	return false;
}

static void move(struct menu *m, bool down)
{
	if (has_selection(m))
		m->at = (m->at + (down ? 1 : m->count - 1)) % m->count;
	else
		m->at = down ? 0 : m->count - 1;
	m->moved = true;
	buf_cut(&m->held, 0);
}

/* The keys that make a long list bearable. False for any other. */
static bool leap(struct menu *m, uint32_t key)
{
	size_t last = m->count - 1, page = MAX(m->page, 1);
	if (key == KEY_PAGE_UP || key == KEY_HOME)
		m->at -= key == KEY_HOME ? m->at : MIN(page, m->at);
	else if (key == KEY_PAGE_DOWN || key == KEY_END)
		m->at += key == KEY_END ? last - m->at : MIN(page, last - m->at);
	else if (key == CONTROL('A') && m->choices->tickable)
		for (size_t i = 0, tick = !m->choices[m->at].ticked; i <= last; i++)
			m->choices[i].ticked = tick && m->choices[i].tickable;
	else
		return false;
	buf_cut(&m->held, 0);
	return true;
}

enum menu_result menu_key(struct menu *m, uint32_t key, struct typing t)
{
	if (!m->count || m->writing || !menu_is_armed(m, t))
		return MENU_PASSED;
	bool attended = m->held.size || m->moved || (!t.has_draft && !m->no_default);
	if (key == KEY_ENTER && attended)
		return pick(m, true);
	if (attended && m->choices[m->at].tickable && !t.has_draft &&
	    (key == ' ' || (m->held.size && key < 0x80 && isdigit((int)key) && m->count < 10))) {
		pick(m, false);
		hold(m, key, t.now_ms);
		return MENU_TOOK;
	}
	if (key == KEY_UP || key == KEY_DOWN) {
		move(m, key == KEY_DOWN);
		return MENU_TOOK;
	}
	if (!m->guarded && !t.has_draft && leap(m, key))
		return MENU_TOOK;
	if ((m->guarded || !t.has_draft) && hold(m, key, t.now_ms))
		return MENU_TOOK;
	m->moved = false;
	return MENU_PASSED;
}

enum menu_result menu_tick(struct menu *m, struct typing t)
{
	if (m->held.size && !t.has_draft && t.now_ms >= m->held_ms + HOLD_MS)
		return pick(m, false);
	return MENU_TOOK;
}

static const char *hint(const struct menu *m, struct typing t)
{
	if (m->writing)
		return "Write it below, then Enter. Esc goes back.";
	if (!menu_is_armed(m, t))
		return is_typing(t) ? "Pause your typing to answer." : " ";
	if (m->hint)
		return m->hint;
	if (m->choices->tickable)
		return "Space or its number ticks a choice. Enter confirms.";
	if (t.has_draft)
		return "Press a choice's key, then Enter.";
	return m->guarded ? "Press a choice's key, or use ↑ ↓ and Enter. Esc interrupts."
			  : "Press a choice's key, or use ↑ ↓ and Enter. Esc closes.";
}

void menu_show(struct menu *m, struct typing t, size_t count, size_t width, struct buf *rows)
{
	bool open = menu_is_armed(m, t) || m->writing;
	AUTO(buf) struct buf all = { 0 };
	size_t above_selected = 0, through_selected = 0, room = m->page = MAX(count, 2) - 1;
	/* A choice takes a row at least, so those further from the selected one cannot be seen. */
	size_t end = m->at + MIN(room, m->count - m->at);
	for (size_t i = m->at - MIN(room, m->at); i < end; i++) {
		const struct choice *c = &m->choices[i];
		bool selected = i == m->at && open && (m->writing || has_selection(m));
		AUTO(mem)
		char *key = xformat("%s%.*s%s ",
				    selected ? ACCENT "❯ "
				    : open   ? BOLD "  "
					     : DIM "  ",
				    isdigit(*c->word) ? -1 : 1, c->word,
				    !c->tickable ? " " PLAIN
				    : c->ticked	 ? " [x]" PLAIN
						 : " [ ]" PLAIN);
		AUTO(mem)
		char *label = xformat("%s%s", selected ? ACCENT : open ? "" : DIM, c->label);
		above_selected = i == m->at ? layout_count(buf_str(&all)) : above_selected;
		layout_wrap(&all, label, width, (struct margins){ key, "     ", .words = true });
		through_selected = i == m->at ? layout_count(buf_str(&all)) : through_selected;
	}
	const char *first =
		layout_skip(all.data, MIN(MAX(through_selected, room) - room, above_selected));
	buf_add(rows, first, layout_skip(first, room) - first);
	AUTO(mem) char *help = xformat(DIM "  %s", hint(m, t));
	layout_clip(rows, help, width);
}

void drop_menu(struct menu *m)
{
	for (size_t i = 0; i < m->count; i++) {
		free(m->choices[i].word);
		free(m->choices[i].label);
		free(m->choices[i].value);
	}
	free(m->choices);
	drop_json(&m->subject);
	drop_buf(&m->held);
	*m = (struct menu){ 0 };
}
