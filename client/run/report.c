/* What `zuno run` prints as a turn's events arrive. Only the last message is the answer: what the
 * model says on the way is progress. */
#include "client/run/report.h"

#include "client/say.h"
#include "common/file.h"
#include "common/text.h"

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

static bool on_reply(struct report *r, const struct session_event *ev, struct err *e)
{
	bool goes_on = false;
	JSON_EACH (part, ev->parts)
		goes_on |= str_eq(json_str(part, "type"), "call");
	buf_cut(&r->answer, 0);
	event_add_parts(ev, "text", &r->answer);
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

static void add_call(struct buf *line, const struct call_facts *c)
{
	size_t size = text_whole(c->title, strnlen(c->title, TITLE_MAX));
	add_visible(line, "> %s %.*s%s", c->tool, (int)size, c->title, c->title[size] ? "..." : "");
}

static void add_outcome(struct buf *line, const struct call_facts *c)
{
	if (!c->completed)
		add_visible(line, "  %s %s%s%s", c->tool, c->status ?: "", c->error ? ": " : "",
			    c->error ?: "");
	else if (c->exit)
		buf_printf(line, "  exit %d", c->exit);
}

static bool report_text(struct report *r, const struct session_event *ev, struct err *e)
{
	if (ev->kind == EVENT_REPLY)
		return on_reply(r, ev, e);
	if (ev->kind == EVENT_TEXT && r->live) {
		r->previewed += ev->text.size;
		return show_live(r, buf_str(&ev->text), ev->text.size, e);
	}
	AUTO(buf) struct buf line = { 0 };
	if (ev->kind == EVENT_CALL_STARTED) {
		add_call(&line, &ev->call);
	} else if (ev->kind == EVENT_CALL_FINISHED) {
		add_outcome(&line, &ev->call);
	} else if (ev->kind == EVENT_WARNING) {
		add_visible(&line, "zuno: warning: %s", buf_str(&ev->text));
	} else if (ev->kind == EVENT_RETRY) {
		r->previewed = 0;
		add_visible(&line, "zuno: trying again: %s", buf_str(&ev->text));
	}
	if (line.size && !end_line(r, e))
		return false;
	progress(&line);
	return true;
}

bool report_event(struct report *r, const struct session_event *ev, struct err *e)
{
	if (!r->json)
		return report_text(r, ev, e);
	AUTO(buf) struct buf line = { 0 };
	add_json(&line, ev->whole, false);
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
