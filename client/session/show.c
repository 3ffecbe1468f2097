/* `zuno session show` and `export`. Both print a page at a time, however long the session. */
#include "client/audit.h"
#include "client/event.h"
#include "client/listing.h"
#include "client/say.h"
#include "client/undo_result.h"
#include "client/workspace.h"
#include "common/id.h"
#include "common/mem.h"

#include <inttypes.h>

static void add_part(struct buf *out, json_object *part)
{
	const char *type = json_str(part, "type") ?: "";
	if (str_eq(type, "text"))
		add_block(out, "  ", json_str(part, "text"));
	else if (str_eq(type, "call"))
		add_line(out, "  > %s %s", json_str(part, "name") ?: "",
			 json_text(json_at(part, "input"), NULL));
	else if (str_eq(type, "image"))
		add_line(out, "  [%s]", json_str(part, "mime") ?: type);
}

static void add_call(struct buf *out, const struct call_facts *c)
{
	add_line(out, "%s (%s):%s%s", c->tool, c->status ?: "", *c->title ? " " : "", c->title);
	if (c->exited)
		add_line(out, "  exit %d", c->exit);
	add_block(out, "  ! ", c->error);
	add_block(out, "  | ", c->diff);
}

/* `latest` is the call that was printed last, whose result then needs no heading of its own. */
static bool print_event(void *latest, json_object *event, struct err *e)
{
	AUTO(session_event) struct session_event ev = event_decode(event);
	AUTO(buf) struct buf out = { 0 };
	bool continues = ev.kind == EVENT_RESULT && str_eq(ev.call.id, ((struct id *)latest)->text);
	if (ev.kind == EVENT_CALL_FINISHED || (ev.kind == EVENT_RESULT && !continues))
		add_call(&out, &ev.call);
	else if (ev.parts && !continues)
		add_line(&out, "%s:", json_str(ev.data, "role") ?: "");
	else if (!ev.parts && ev.text.size)
		add_line(&out, "%s: %s",
			 ev.failed		    ? "error"
			 : ev.kind == EVENT_WARNING ? "warning"
						    : "zuno",
			 ev.text.data);
	if (ev.kind == EVENT_UNDONE)
		undo_result_add(&out, "  ", ev.data);
	bool begins = out.size;
	JSON_EACH (part, ev.parts)
		add_part(&out, part);
	*(struct id *)latest = id_from(ev.call.id);
	return print_str(begins ? "\n" : "", e) && print_buf(&out, e);
}

/* The messages have a list of their own. */
static bool is_no_message(json_object *event)
{
	return !str_eq(json_str(event, "type"), "message");
}

static void add_field(struct buf *out, const char *label, const char *value)
{
	if (value && *value)
		add_line(out, "%-11s%s", label, value);
}

static bool print_details(json_object *session, struct err *e)
{
	AUTO(buf) struct buf out = { 0 };
	add_field(&out, "session:", json_str(session, "id"));
	add_field(&out, "title:", json_str(session, "title"));
	add_field(&out, "workspace:", json_str(json_at(session, "location"), "directory"));
	add_field(&out, "parent:", json_str(session, "parentID"));
	add_field(&out, "agent:", json_str(session, "agent"));
	add_field(&out, "model:", json_str(session, "model"));
	add_field(&out, "status:", json_str(session, "status"));
	json_object *times = json_at(session, "time"), *usage = json_at(session, "usage");
	static const char *const moments[] = { "created", "updated", "archived" };
	for (size_t i = 0; i < COUNT(moments); i++) {
		AUTO(buf) struct buf when = { 0 };
		AUTO(mem) char *label = xformat("%s:", moments[i]);
		if (json_int(times, moments[i], 0))
			add_time(&when, json_int(times, moments[i], 0));
		add_field(&out, label, when.data);
	}
	add_line(&out, "tokens:    %" PRId64 " in, %" PRId64 " cached, %" PRId64 " out",
		 json_int(usage, "input", 0), json_int(usage, "cacheRead", 0),
		 json_int(usage, "output", 0));
	double cost = json_object_get_double(json_at(session, "cost"));
	if (cost > 0)
		add_line(&out, "cost:      %.4f", cost);
	return print_buf(&out, e);
}

static bool print_as_text(struct api *api, const char *id, json_object *session, struct err *e)
{
	AUTO(mem) char *transcript = api_session_path(id, "/transcript");
	return print_details(session, e) &&
	       api_each(api, transcript, SIZE_MAX, print_event, &(struct id){ 0 }, e);
}

/* The session's object with its lists, left open for more. */
static bool print_as_json(struct api *api, const char *id, json_object *session, struct err *e)
{
	AUTO(mem) char *messages = api_session_path(id, "/message");
	AUTO(mem) char *transcript = api_session_path(id, "/transcript");
	AUTO(buf) struct buf out = { 0 };
	add_json(&out, session, false);
	buf_cut(&out, out.size - 1);
	buf_add_str(&out, ",\n\"messages\":");
	return print_buf(&out, e) && listing_print_json(api, messages, SIZE_MAX, NULL, e) &&
	       print_str(",\n\"events\":", e) &&
	       listing_print_json(api, transcript, SIZE_MAX, is_no_message, e);
}

static bool print_session(const struct args *a, bool json, bool with_audit, struct err *e)
{
	AUTO(api) struct api api = api_local();
	AUTO(mem) char *id = xstrdup(a->operands.count ? a->operands.items[0] : NULL);
	if (!id && !workspace_session(&api, a, NULL, &id, e))
		return false;
	AUTO(json) json_object *session = NULL;
	if (!api_session_call(&api, id, "GET", "", NULL, &session, e))
		return false;
	if (!json_str(session, "id"))
		return fail(e, ERR_NOT_FOUND, 0, "no session '%s'; see `zuno session list`", id);
	if (!(json ? print_as_json : print_as_text)(&api, id, session, e))
		return false;
	if (with_audit && !(print_str(json ? ",\n\"audit\":" : "\naudit:\n", e) &&
			    audit_print(&api, id, json, e)))
		return false;
	return print_str(json ? "}\n" : "", e);
}

bool verb_session_show(const struct args *a, UNUSED int *status, struct err *e)
{
	return print_session(a, args_want_json(a), false, e);
}

bool verb_session_export(const struct args *a, UNUSED int *status, struct err *e)
{
	return print_session(a, !str_eq(a->values[OPT_FORMAT], "text"), true, e);
}
