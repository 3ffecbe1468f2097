/* A session's events as rows. */
#include "client/terminal/transcript.h"

#include "client/say.h"
#include "client/terminal/blocks.h"
#include "client/terminal/screen.h"
#include "client/undo_result.h"
#include "common/mem.h"

#include <stdarg.h>
#include <stdio.h>

enum { OUTPUT_ROWS = 6, DIFF_LINES = 40, PROMPT_ROWS = 40, TAIL_BYTES = 8 << 10 };

static struct markdown_look look(void)
{
	return (struct markdown_look){ screen_width(), .backticks = !screen_has_styles() };
}

static void begin_paragraph(struct transcript *t)
{
	t->listing = false;
	free(TAKE(t->expected, NULL));
	screen_gap();
}

void transcript_print(struct transcript *t, const struct buf *rows)
{
	begin_paragraph(t);
	screen_print(buf_str(rows));
}

static void remark(struct transcript *t, const char *sign, const char *style, const char *text)
{
	AUTO(buf) struct buf styled = { 0 };
	buf_add_str(&styled, style);
	add_lines(&styled, text);
	begin_paragraph(t);
	screen_say(sign, styled.data);
}

static void print_user(struct transcript *t, const char *text)
{
	const char *rest = layout_skip(text, PROMPT_ROWS);
	AUTO(buf) struct buf shown = { 0 };
	buf_add(&shown, text, rest - text);
	if (*rest)
		buf_printf(&shown, "… %zu more lines", layout_count(rest));
	remark(t, ACCENT "› " PLAIN, BOLD, buf_str(&shown));
}

void transcript_warn(struct transcript *t, const char *text)
{
	if (!text || strv_has(&t->warnings, text))
		return;
	strv_add(&t->warnings, text);
	remark(t, NOTICE "! " PLAIN, YELLOW, text);
}

void transcript_error(struct transcript *t, const char *text)
{
	remark(t, RED "✗ " PLAIN, RED, text);
}

void transcript_note(struct transcript *t, const char *fmt, ...)
{
	AUTO(mem) char *text = NULL;
	va_list args;
	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		abort();
	va_end(args);
	remark(t, DIM "· " PLAIN, DIM, text);
}

static void keep_tail(struct buf *tail, const char *more)
{
	buf_add_str(tail, more);
	if (tail->size > TAIL_BYTES)
		buf_consume(tail, tail->size - TAIL_BYTES);
}

static void print_prose(struct transcript *t, bool began, const struct buf *rows)
{
	if (rows->size && !began)
		begin_paragraph(t);
	t->listing &= !rows->size;
	screen_print(buf_str(rows) + (screen_ends_with_gap() && *buf_str(rows) == '\n'));
}

/* Whether rows of this reply have been printed: its first line alone settles none. */
static bool prose_began(const struct transcript *t)
{
	return t->prose.done > strspn(buf_str(&t->prose.source), " \r\n");
}

static void on_text(struct transcript *t, const struct session_event *ev)
{
	AUTO(buf) struct buf rows = { 0 };
	bool began = prose_began(t);
	drop_buf(&t->thought);
	prose_add(&t->prose, json_int(ev->data, "offset", 0), buf_str(&ev->text), look(), &rows);
	print_prose(t, began, &rows);
}

static void on_reasoning(struct transcript *t, const struct session_event *ev)
{
	keep_tail(&t->thought, buf_str(&ev->text));
}

static void finish_prose(struct transcript *t, const char *whole)
{
	AUTO(buf) struct buf rows = { 0 };
	bool began = prose_began(t);
	drop_buf(&t->thought);
	prose_finish(&t->prose, whole, look(), &rows);
	print_prose(t, began, &rows);
}

static void on_prompt(struct transcript *t, const struct session_event *ev)
{
	size_t count = json_count(ev->parts);
	if (json_flag(ev->data, "summary"))
		transcript_note(t, "The history was compacted.");
	if (ev->kind == EVENT_NOTE || !count)
		return;
	print_user(t, json_str(json_object_array_get_idx(ev->parts, 0), "text") ?: "(an image)");
	if (count > 1)
		transcript_note(t, "%zu attached", count - 1);
}

static void on_reply(struct transcript *t, const struct session_event *ev)
{
	finish_prose(t, buf_str(&ev->text));
}

static void on_result(struct transcript *t, const struct session_event *ev)
{
	if (!str_eq(ev->call.id, t->expected) || str_eq(buf_str(&ev->text), "(no output)"))
		return;
	AUTO(buf) struct buf rows = { 0 };
	block_add_output(&rows, buf_str(&ev->text), OUTPUT_ROWS, screen_width());
	screen_print(buf_str(&rows));
}

static void on_call_started(struct transcript *t, const struct session_event *ev)
{
	t->calls = t->calls ?: json_object_new_object();
	if (*ev->call.id && !strv_has(&t->reported, ev->call.id))
		json_set(t->calls, ev->call.id, json_object_get(ev->data));
}

static void on_output(struct transcript *t, const struct session_event *ev)
{
	json_object *call = json_at(t->calls, ev->call.id);
	if (!call)
		return;
	AUTO(buf) struct buf tail = { 0 };
	buf_add_str(&tail, json_str(call, "output") ?: "");
	keep_tail(&tail, buf_str(&ev->text));
	json_set_str(call, "output", buf_str(&tail));
}

static void forget_call(struct transcript *t, const struct call_facts *c)
{
	if (t->calls)
		json_object_object_del(t->calls, c->id);
}

static void print_call(struct transcript *t, const struct call_facts *c, const char *output)
{
	AUTO(buf) struct buf rows = { 0 };
	block_add_call(&rows, c->completed && !c->exit ? GREEN "✓" : RED "✗", c, screen_width());
	block_add_output(&rows, output ?: "", SIZE_MAX, screen_width());
	block_add_diff(&rows, c->hunks, false, DIFF_LINES, screen_width());
	if (!c->hunks && c->diff) /* from a server that sends only the text */
		block_add_output(&rows, c->diff, SIZE_MAX, screen_width());
	block_add_todos(&rows, c->todos, screen_width());
	if (!t->listing)
		screen_gap();
	screen_print(rows.data);
	t->listing = true;
	free(TAKE(t->expected, NULL));
}

static void on_call_finished(struct transcript *t, const struct session_event *ev)
{
	const struct call_facts *c = &ev->call;
	forget_call(t, c);
	if (strv_has(&t->reported, c->id) ||
	    (t->own_command && *c->title && str_after(t->own_command, c->title)))
		return;
	/* A command's output ends with its error, and comes with the message that follows. */
	bool has_output = c->exited || str_eq(c->tool, "question");
	print_call(t, c, has_output ? NULL : c->error);
	t->expected = has_output ? xstrdup(c->id) : NULL;
}

void transcript_own_result(struct transcript *t, json_object *result)
{
	AUTO(mem) char *command = TAKE(t->own_command, NULL);
	struct call_facts c = call_facts_of(result);
	if (!*c.id)
		return;
	strv_add(&t->reported, c.id);
	forget_call(t, &c);
	c.tool = "shell";
	c.title = command ?: "";
	print_call(t, &c, json_str(result, "output"));
}

static const struct undo_look {
	const char *sign, *style;
} undo_looks[] = {
	[UNDO_RESTORED] = { "✓", GREEN }, [UNDO_DELETED] = { "✓", RED },
	[UNDO_LEFT] = { "!", NOTICE },	  [UNDO_WARNING] = { "!", NOTICE },
	[UNDO_NOTHING] = { "·", DIM },	  [UNDO_KEPT] = { "·", DIM },
};

static void add_undo_row(void *rows, const struct undo_line *line)
{
	const struct undo_look *look = &undo_looks[line->kind];
	AUTO(buf) struct buf text = { 0 };
	buf_printf(&text, "%s%s %s%s" PLAIN, look->style, look->sign, line->word ?: "",
		   line->word ? " " : "");
	add_visible(&text, "%s", line->text);
	layout_wrap(rows, text.data, screen_width(), (struct margins){ "", "  ", true });
}

void transcript_undo(struct transcript *t, json_object *result)
{
	const char *id = json_str(result, "id");
	if (id && strv_has(&t->reported, id))
		return;
	if (id)
		strv_add(&t->reported, id);
	AUTO(buf) struct buf rows = { 0 };
	undo_result_each(result, false, add_undo_row, &rows);
	transcript_print(t, &rows);
}

static void on_undone(struct transcript *t, const struct session_event *ev)
{
	transcript_undo(t, ev->data);
}

static void on_retry(struct transcript *t, const struct session_event *ev)
{
	drop_prose(&t->prose);
	transcript_note(t, "Trying again: %s", buf_str(&ev->text));
}

static void on_warning(struct transcript *t, const struct session_event *ev)
{
	transcript_warn(t, ev->text.data);
}

static void on_remark(struct transcript *t, const struct session_event *ev)
{
	if (ev->failed)
		transcript_error(t, buf_str(&ev->text));
	else if (ev->text.size)
		transcript_note(t, "%s", ev->text.data);
}

static void on_turn_finished(struct transcript *t, const struct session_event *ev)
{
	AUTO(mem) char *unstored = xstrdup(buf_str(&t->prose.source));
	finish_prose(t, unstored);
	on_remark(t, ev);
}

void transcript_event(struct transcript *t, const struct session_event *ev)
{
	static void (*const handlers[EVENT_KINDS])(struct transcript *,
						   const struct session_event *) = {
		[EVENT_TEXT] = on_text,
		[EVENT_REASONING] = on_reasoning,
		[EVENT_OUTPUT] = on_output,
		[EVENT_RETRY] = on_retry,
		[EVENT_WARNING] = on_warning,
		[EVENT_PROMPT] = on_prompt,
		[EVENT_NOTE] = on_prompt,
		[EVENT_REPLY] = on_reply,
		[EVENT_RESULT] = on_result,
		[EVENT_CALL_STARTED] = on_call_started,
		[EVENT_CALL_FINISHED] = on_call_finished,
		[EVENT_BACKGROUND_ENDED] = on_remark,
		[EVENT_UNDONE] = on_undone,
		[EVENT_TURN_FINISHED] = on_turn_finished,
	};
	if (handlers[ev->kind])
		handlers[ev->kind](t, ev);
}

static void add_thought(struct buf *rows, const char *thought)
{
	AUTO(buf) struct buf styled = { 0 };
	AUTO(buf) struct buf wrapped = { 0 };
	buf_add_str(&styled, DIM);
	add_lines(&styled, thought);
	layout_wrap(&wrapped, styled.data, screen_width(), (struct margins){ "  ", "  ", true });
	buf_add_str(rows, layout_tail(buf_str(&wrapped), OUTPUT_ROWS / 2));
}

void transcript_preview(const struct transcript *t, size_t count, struct buf *rows)
{
	AUTO(buf) struct buf live = { 0 };
	if (t->thought.size)
		add_thought(&live, t->thought.data);
	prose_preview(&t->prose, look(), count, &live);
	bool goes_on = live.size ? prose_began(t) : t->listing;
	JSON_MEMBERS (id, call, t->calls) {
		struct call_facts facts = call_facts_of(call);
		block_add_call(&live, YELLOW "●", &facts, screen_width());
		block_add_output(&live, layout_tail(json_str(call, "output") ?: "", OUTPUT_ROWS),
				 OUTPUT_ROWS, screen_width());
	}
	if (live.size && !goes_on && !screen_ends_with_gap() && layout_count(live.data) < count)
		buf_add_char(rows, '\n');
	buf_add_str(rows, layout_tail(buf_str(&live), count));
}

void transcript_restart(struct transcript *t)
{
	struct strv warnings = TAKE(t->warnings, (struct strv){ 0 });
	drop_transcript(t);
	t->warnings = warnings;
}

void drop_transcript(struct transcript *t)
{
	drop_prose(&t->prose);
	drop_buf(&t->thought);
	drop_json(&t->calls);
	drop_strv(&t->warnings);
	free(t->expected);
	free(t->own_command);
	drop_strv(&t->reported);
	*t = (struct transcript){ 0 };
}
