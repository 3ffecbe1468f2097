/* What `zuno run` prints as a turn's events arrive. Only the last message is the answer: what the
 * model says on the way is progress. */
#include "client/run/report.h"

#include "client/say.h"
#include "common/file.h"
#include "common/text.h"

#include <inttypes.h>

enum { TITLE_MAX = 300 };

void report_init(struct report *r, bool json)
{
	*r = (struct report){ .json = json, .live = !json && isatty(STDOUT_FILENO) };
}

void drop_report(struct report *r)
{
	drop_buf(&r->answer);
}

static bool show_live(struct report *r, const char *text, size_t size, struct err *e)
{
	AUTO(buf) struct buf visible = { 0 };
	text_add_visible(&visible, text, size, "\n\t");
	if (size)
		r->mid_line = text[size - 1] != '\n';
	return print_buf(&visible, e);
}

static bool end_line(struct report *r, struct err *e)
{
	return !r->mid_line || show_live(r, "\n", 1, e);
}

static void progress(struct buf *text)
{
	buf_end_line(text);
	file_write_all(STDERR_FILENO, text->data, text->size);
}

static bool on_message(struct report *r, json_object *message, struct err *e)
{
	if (!str_eq(json_str(message, "role"), "assistant"))
		return true;
	bool goes_on = false;
	buf_cut(&r->answer, 0);
	JSON_EACH (part, json_at(message, "parts")) {
		json_object *text = json_at(part, "text");
		goes_on |= str_eq(json_str(part, "type"), "call");
		if (str_eq(json_str(part, "type"), "text"))
			buf_add(&r->answer, json_object_get_string(text),
				json_object_get_string_len(text));
	}
	size_t shown = TAKE(r->previewed, 0);
	if (r->live && shown < r->answer.size &&
	    !show_live(r, r->answer.data + shown, r->answer.size - shown, e))
		return false;
	if (goes_on && !r->live) {
		AUTO(buf) struct buf remark = { 0 };
		text_add_visible(&remark, r->answer.data, r->answer.size, "\n\t");
		progress(&remark);
	}
	if (goes_on || r->live)
		buf_cut(&r->answer, 0);
	return end_line(r, e);
}

static void add_call(struct buf *line, json_object *call)
{
	const char *title = json_str(call, "title") ?: "";
	size_t size = text_whole(title, strnlen(title, TITLE_MAX));
	add_visible(line, "> %s %.*s%s", json_str(call, "tool") ?: "", (int)size, title,
		    title[size] ? "..." : "");
}

static void add_outcome(struct buf *line, json_object *call)
{
	json_object *error = json_at(call, "error");
	const char *why = json_str(error, "message") ?: json_str(call, "error");
	if (!str_eq(json_str(call, "status"), "completed"))
		add_visible(line, "  %s %s%s%s", json_str(call, "tool") ?: "",
			    json_str(call, "status") ?: "", why ? ": " : "", why ?: "");
	else if (json_int(call, "exit", 0))
		buf_printf(line, "  exit %" PRId64, json_int(call, "exit", 0));
}

static bool report_text(struct report *r, const char *type, json_object *data, struct err *e)
{
	if (str_eq(type, "message"))
		return on_message(r, data, e);
	if (str_eq(type, "text.delta") && r->live) {
		size_t size = json_object_get_string_len(json_at(data, "text"));
		r->previewed += size;
		return show_live(r, json_str(data, "text"), size, e);
	}
	AUTO(buf) struct buf line = { 0 };
	if (str_eq(type, "call.started")) {
		add_call(&line, data);
	} else if (str_eq(type, "call.finished")) {
		add_outcome(&line, data);
	} else if (str_eq(type, "warning")) {
		add_visible(&line, "zuno: warning: %s", json_str(data, "message") ?: "");
	} else if (str_eq(type, "retry")) {
		r->previewed = 0;
		add_visible(&line, "zuno: trying again: %s", json_str(data, "message") ?: "");
	}
	if (line.size && !end_line(r, e))
		return false;
	progress(&line);
	return true;
}

bool report_event(struct report *r, json_object *event, struct err *e)
{
	const char *type = json_str(event, "type") ?: "";
	if (!r->json)
		return report_text(r, type, json_at(event, "data"), e);
	AUTO(buf) struct buf line = { 0 };
	add_json(&line, event, false);
	buf_add_char(&line, '\n');
	return print_buf(&line, e);
}

bool report_end(struct report *r, bool completed, struct err *e)
{
	if (!completed || !r->answer.size)
		return end_line(r, e);
	buf_end_line(&r->answer);
	return print_buf(&r->answer, e);
}
