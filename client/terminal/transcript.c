/* A session's events as rows. */
#include "client/terminal/transcript.h"

#include "client/terminal/blocks.h"
#include "client/terminal/screen.h"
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
	buf_add_str(tail, more ?: "");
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

static void on_text(struct transcript *t, json_object *data)
{
	AUTO(buf) struct buf rows = { 0 };
	bool began = prose_began(t);
	drop_buf(&t->thought);
	prose_add(&t->prose, json_int(data, "offset", 0), json_str(data, "text") ?: "", look(),
		  &rows);
	print_prose(t, began, &rows);
}

static void on_reasoning(struct transcript *t, json_object *data)
{
	keep_tail(&t->thought, json_str(data, "text"));
}

static void finish_prose(struct transcript *t, const char *whole)
{
	AUTO(buf) struct buf rows = { 0 };
	bool began = prose_began(t);
	drop_buf(&t->thought);
	prose_finish(&t->prose, whole, look(), &rows);
	print_prose(t, began, &rows);
}

static void on_user_message(struct transcript *t, json_object *message)
{
	json_object *parts = json_at(message, "parts");
	if (json_flag(message, "summary"))
		transcript_note(t, "The history was compacted.");
	if (json_flag(message, "synthetic") || !json_count(parts))
		return;
	print_user(t, json_str(json_object_array_get_idx(parts, 0), "text") ?: "(an image)");
	if (json_count(parts) > 1)
		transcript_note(t, "%zu attached", json_count(parts) - 1);
}

static void on_message(struct transcript *t, json_object *message)
{
	if (str_eq(json_str(message, "role"), "user"))
		return on_user_message(t, message);
	AUTO(buf) struct buf text = { 0 };
	JSON_EACH (part, json_at(message, "parts"))
		if (str_eq(json_str(part, "type"), "text"))
			buf_add_str(&text, json_str(part, "text") ?: "");
	if (str_eq(json_str(message, "role"), "assistant")) {
		finish_prose(t, buf_str(&text));
	} else if (t->expected && str_eq(json_str(message, "callID"), t->expected) &&
		   !str_eq(buf_str(&text), "(no output)")) {
		AUTO(buf) struct buf rows = { 0 };
		block_add_output(&rows, buf_str(&text), OUTPUT_ROWS, screen_width());
		screen_print(buf_str(&rows));
	}
}

static void on_call_started(struct transcript *t, json_object *call)
{
	const char *id = json_str(call, "callID");
	t->calls = t->calls ?: json_object_new_object();
	if (id && !strv_has(&t->reported, id))
		json_set(t->calls, id, json_object_get(call));
}

static void on_output(struct transcript *t, json_object *data)
{
	json_object *call = json_at(t->calls, json_str(data, "callID") ?: "");
	if (!call)
		return;
	AUTO(buf) struct buf tail = { 0 };
	buf_add_str(&tail, json_str(call, "output") ?: "");
	keep_tail(&tail, json_str(data, "text"));
	json_set_str(call, "output", buf_str(&tail));
}

static void forget_call(struct transcript *t, json_object *call)
{
	if (t->calls)
		json_object_object_del(t->calls, json_str(call, "callID") ?: "");
}

static void print_call(struct transcript *t, json_object *call, const char *output)
{
	bool good = str_eq(json_str(call, "status"), "completed") && !json_int(call, "exit", 0);
	AUTO(buf) struct buf rows = { 0 };
	block_add_call(&rows, good ? GREEN "✓" : RED "✗", call, screen_width());
	block_add_output(&rows, output ?: "", SIZE_MAX, screen_width());
	block_add_diff(&rows, block_diff_body(json_str(call, "diff") ?: ""), DIFF_LINES,
		       screen_width());
	block_add_todos(&rows, json_at(call, "todos"), screen_width());
	if (!t->listing)
		screen_gap();
	screen_print(rows.data);
	t->listing = true;
	free(TAKE(t->expected, NULL));
}

static void on_call_finished(struct transcript *t, json_object *call)
{
	const char *id = json_str(call, "callID") ?: "", *title = json_str(call, "title") ?: "";
	forget_call(t, call);
	if (strv_has(&t->reported, id) ||
	    (t->own_command && *title && str_after(t->own_command, title)))
		return;
	/* A command's output ends with its error, and comes with the message that follows. */
	bool has_output = json_at(call, "exit") || str_eq(json_str(call, "tool"), "question");
	print_call(t, call, has_output ? NULL : json_str(call, "error"));
	t->expected = has_output ? xstrdup(id) : NULL;
}

void transcript_own_result(struct transcript *t, json_object *result)
{
	AUTO(mem) char *command = TAKE(t->own_command, NULL);
	if (!json_str(result, "callID"))
		return;
	strv_add(&t->reported, json_str(result, "callID"));
	forget_call(t, result);
	json_set_str(result, "tool", "shell");
	json_set_str(result, "title", command);
	print_call(t, result, json_str(result, "output"));
}

static void on_retry(struct transcript *t, json_object *data)
{
	drop_prose(&t->prose);
	transcript_note(t, "Trying again: %s", json_str(data, "message") ?: "");
}

static void on_warning(struct transcript *t, json_object *data)
{
	transcript_warn(t, json_str(data, "message"));
}

static void on_background_finished(struct transcript *t, json_object *data)
{
	transcript_note(t, "A background command ended with status %d.",
			(int)json_int(data, "exit", 0));
}

static void on_turn_finished(struct transcript *t, json_object *data)
{
	AUTO(mem) char *unstored = xstrdup(buf_str(&t->prose.source));
	finish_prose(t, unstored);
	if (json_at(data, "error"))
		transcript_error(t, json_str(json_at(data, "error"), "message"));
	else if (str_eq(json_str(data, "status"), "interrupted"))
		transcript_note(t, "Interrupted.");
}

void transcript_event(struct transcript *t, const char *type, json_object *data)
{
	static const struct {
		const char *type;
		void (*show)(struct transcript *t, json_object *data);
	} shown[] = {
		{ "text.delta", on_text },
		{ "reasoning.delta", on_reasoning },
		{ "output.delta", on_output },
		{ "message", on_message },
		{ "call.started", on_call_started },
		{ "call.finished", on_call_finished },
		{ "background.finished", on_background_finished },
		{ "retry", on_retry },
		{ "warning", on_warning },
		{ "turn.finished", on_turn_finished },
	};
	for (size_t i = 0; i < COUNT(shown); i++)
		if (str_eq(type, shown[i].type))
			shown[i].show(t, data);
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
		block_add_call(&live, YELLOW "●", call, screen_width());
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
