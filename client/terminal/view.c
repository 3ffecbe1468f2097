/* The live part of the screen. From the top: what is under way, a menu or the activity line,
 * prompts that wait, the editor, suggestions and the status line. Lower parts get their rows
 * first. */
#include "client/terminal/view.h"

#include "client/terminal/input.h"
#include "client/terminal/screen.h"
#include "client/terminal/status.h"
#include "client/terminal/tty.h"
#include "common/mem.h"

#include <inttypes.h>
#include <sys/param.h>

#define PROMPT ACCENT "› " PLAIN

enum { SPIN_MS = 100, MENU_TICK_MS = 50, OUTBOX_ROWS = 3, PREVIEW_ROWS = 16, MENU_ROWS_MIN = 8 };

static const char *const spinner[] = { "⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏" };

static uint64_t now(void)
{
	return uv_now(uv_default_loop());
}

static bool offers_to_leave(const struct app *app)
{
	return app->cancelled_ms && now() < app->cancelled_ms + LEAVE_WINDOW_MS;
}

static size_t room_after(const struct buf *rows)
{
	return screen_height() - MIN(layout_count(buf_str(rows)), screen_height());
}

static void add_paragraph(struct buf *rows, const char *text)
{
	layout_wrap(rows, text, screen_width(), (struct margins){ "  ", "  ", .words = true });
}

static void add_editor(struct buf *rows, const struct app *app)
{
	AUTO(buf) struct buf text = { 0 };
	AUTO(buf) struct buf wrapped = { 0 };
	editor_show(app->editor, &text);
	layout_wrap(
		&wrapped, text.data, screen_width(),
		(struct margins){ *text.data == '!' ? NOTICE "› " PLAIN : PROMPT, "  ", false });
	layout_window(rows, wrapped.data, screen_height() / (app->menu.count ? 4 : 2) ?: 1);
}

static void add_footer(struct buf *rows, const struct app *app)
{
	AUTO(buf) struct buf text = { 0 };
	status_add(&text, app);
	if (offers_to_leave(app))
		buf_add_str(&text, PLAIN "\nPress Ctrl-C again to leave.");
	size_t count = app->suggestions.count, room = screen_height() / 2;
	for (size_t i = 0; i < MIN(count, room); i++) {
		AUTO(mem) char *more = xformat(DIM "  … %zu more", count - i);
		layout_clip(rows, i + 1 == room && count > room ? more : app->suggestions.items[i],
			    screen_width());
	}
	add_paragraph(rows, buf_str(&text));
}

static void add_outbox(struct buf *rows, const struct app *app)
{
	JSON_EACH (sent, app->turn ? app->outbox : NULL) {
		if (sent_index + OUTBOX_ROWS < json_count(app->outbox))
			continue;
		AUTO(buf) struct buf line = { 0 };
		buf_printf(&line, DIM "  ↳ %s: ",
			   str_eq(json_str(sent, "delivery"), "steer") ? "steering" : "queued");
		add_lines(&line, json_str(json_at(sent, "prompt"), "text"));
		layout_clip(rows, line.data, screen_width());
	}
}

static void add_activity(struct buf *rows, const struct app *app)
{
	AUTO(buf) struct buf line = { 0 };
	uint64_t elapsed = now() - app->busy_since_ms;
	if (app->link.failures && (app->url || app_is_busy(app)))
		buf_add_str(&line, NOTICE "! " YELLOW "The link is down. Reconnecting…");
	else if (app->link.failures)
		buf_add_str(&line, DIM "· The daemon has stopped. A prompt starts it again.");
	else if (app_is_busy(app) && !app->menu.guarded)
		buf_printf(&line, ACCENT "%s" PLAIN " Working %" PRIu64 "s" DIM " · %s",
			   spinner[elapsed / SPIN_MS % COUNT(spinner)], elapsed / 1000,
			   app->turn && !editor_is_empty(app->editor) ? "Enter steers · Tab queues"
								      : "Esc interrupts");
	if (line.size)
		layout_clip(rows, line.data, screen_width());
}

/* A description that does not fit is printed instead, so that all of it can be scrolled to. */
static void add_menu(struct buf *rows, struct app *app, size_t room)
{
	struct menu *m = &app->menu;
	AUTO(buf) struct buf description = { 0 };
	AUTO(buf) struct buf choices = { 0 };
	if (!m->printed)
		m->describe(m, &description, screen_width());
	size_t size = layout_count(buf_str(&description));
	/* A long list scrolls under a short description. An ask's few choices all stay in sight. */
	size_t above = !m->guarded && size && 2 * size <= room ? size : !!room;
	menu_show(m, app_typing(app), room - above, screen_width(), &choices);
	if (!m->printed && size + layout_count(choices.data) > room) {
		transcript_print(&app->transcript, &description);
		m->printed = size;
	}
	if (m->printed) {
		AUTO(mem)
		char *note = xformat(NOTICE "↑ " YELLOW "Scroll up to read all %zu rows.",
				     m->printed - 1);
		buf_cut(&description, 0);
		if (m->printed + layout_count(choices.data) > room + 1)
			layout_clip(&description, note, screen_width());
	}
	buf_printf(rows, "%s%s\n", buf_str(&description), choices.data);
}

/* A dumb terminal gets the description at once, and the choices when they take keys. */
static void print_menu(struct app *app)
{
	struct menu *m = &app->menu;
	AUTO(buf) struct buf rows = { 0 };
	if (m->count && !m->printed) {
		m->describe(m, &rows, screen_width());
		transcript_print(&app->transcript, &rows);
		m->printed = layout_count(rows.data);
		drop_buf(&rows);
	}
	if (m->count && menu_is_armed(m, app_typing(app)) && !TAKE(m->choices_printed, true))
		menu_show(m, app_typing(app), SIZE_MAX, screen_width(), &rows);
	screen_print(buf_str(&rows));
}

/* A dumb terminal has no room under the prompt, so the status is printed when it has changed. */
static void print_status(struct app *app)
{
	AUTO(buf) struct buf text = { 0 };
	status_add(&text, app);
	if (app_is_busy(app) || app->link.refreshing ||
	    str_eq(buf_str(&text), app->printed_status ?: ""))
		return;
	screen_gap();
	screen_say("  ", buf_str(&text));
	free(TAKE(app->printed_status, buf_take(&text)));
}

static void compose(struct app *app, struct buf *rows)
{
	AUTO(buf) struct buf bottom = { 0 };
	AUTO(buf) struct buf middle = { 0 };
	add_activity(&bottom, app);
	add_outbox(&bottom, app);
	if (bottom.size)
		buf_add_char(&bottom, '\n');
	add_editor(&bottom, app);
	size_t without_footer = bottom.size;
	add_footer(&bottom, app);
	if (app->menu.count && room_after(&bottom) < MENU_ROWS_MIN)
		buf_cut(&bottom, without_footer);
	size_t room = MAX(room_after(&bottom), 2) - 2; /* less an empty row on either side */
	if (app->menu.count && !tty_is_dumb())
		add_menu(&middle, app, room);
	room -= MIN(room, layout_count(buf_str(&middle)));
	transcript_preview(&app->transcript, app->menu.printed ? 0 : MIN(room, PREVIEW_ROWS), rows);
	if (rows->size || (!screen_ends_with_gap() && !app->menu.printed))
		buf_add_char(rows, '\n');
	buf_printf(rows, "%s%s", buf_str(&middle), bottom.data);
}

uint64_t view_draw(struct app *app)
{
	AUTO(buf) struct buf rows = { 0 };
	if (!app_is_busy(app) || !app->busy_since_ms)
		app->busy_since_ms = app_is_busy(app) ? now() : 0;
	input_suggest_commands(app);
	if (tty_is_dumb()) {
		print_status(app);
		print_menu(app);
	}
	struct menu *m = &app->menu;
	bool settled = !m->held.size && menu_is_armed(m, app_typing(app));
	bool moving = (app_is_busy(app) && !m->guarded) || offers_to_leave(app);
	compose(app, &rows);
	screen_draw(rows.data);
	uv_update_time(uv_default_loop()); /* a slow terminal may have taken long over that */
	m->shown_ms = m->count ? m->shown_ms ?: now() : 0;
	return !settled ? MENU_TICK_MS : moving ? SPIN_MS : 0;
}

void view_draw_prompt(void)
{
	screen_draw("\n" PROMPT CURSOR_MARK "\n");
}
