/* What is stored of a call. */
#include "daemon/call/record.h"

#include "common/text.h"
#include "daemon/store/audit.h"
#include "daemon/store/events.h"

#include <sys/param.h>

/* A larger input, such as a whole file, is in the history already. */
enum { INPUT_KEPT = 16 << 10, TEXT_KEPT = 4 << 10 };

static void set_clipped(json_object *object, const char *key, const char *text)
{
	size_t size = text ? strnlen(text, TEXT_KEPT) : 0;
	if (size)
		json_set(object, key, json_new_text(text, text_whole(text, size)));
}

static json_object *decision_json(const struct verdict *v, const char *decision,
				  json_object *approvals)
{
	json_object *shown = json_strings("action", decision, "permission", v->permission);
	set_clipped(shown, "resource", v->resource);
	set_clipped(shown, "reason", v->reason);
	if (v->rule)
		json_set(shown, "rule",
			 json_strings("permission", v->rule->permission, "pattern",
				      v->rule->pattern, "action", action_name(v->rule->action),
				      "source", v->rule->source));
	if (approvals)
		json_set(shown, "approvals", json_object_get(approvals));
	return shown;
}

static json_object *named(const char *id_key, const struct call_record *r, const struct call *c)
{
	json_object *object = json_strings(id_key, c->id.text, "tool", r->name, "title", "");
	set_clipped(object, "title", c->title);
	return object;
}

void record_decision(struct call_record *r, const struct call *c, const char *decision,
		     json_object *approvals)
{
	AUTO(json) json_object *record = named("id", r, c);
	json_set_str(record, "agent", r->agent);
	json_set_str(record, "origin", r->origin);
	json_set_int(record, "time", r->began);
	size_t input_size;
	json_text(c->input, &input_size);
	if (input_size <= INPUT_KEPT)
		json_set(record, "input", json_object_get(c->input));
	json_set(record, "decision", decision_json(&c->verdict, decision, approvals));
	if (c->authority) {
		json_object *authority =
			json_set(record, "authority", resolution_json(&c->authority->resolution));
		json_set_str(authority, "permissionMode",
			     permission_mode_name(c->authority->gate.mode));
	}
	r->row = audit_record(r->row, c->session.text, record);
}

void record_start(const struct call_record *r, const struct call *c)
{
	AUTO(json) json_object *event = named("callID", r, c);
	event_append(c->session.text, "call.started", event);
}

static void add_outcome(json_object *object, const struct call *c)
{
	json_set_str(object, "status", call_status_name(c->status));
	if (c->details.has_exit)
		json_set_int(object, "exit", c->details.exit);
	set_clipped(object, "error", c->details.error);
}

void record_outcome(const struct call_record *r, const struct call *c)
{
	AUTO(json) json_object *outcome = json_object_new_object();
	add_outcome(outcome, c);
	json_set_int(outcome, "duration", MAX(now_ms() - r->began, 0));
	if (c->details.notes.count)
		json_set(outcome, "notes", json_from_strv(&c->details.notes));
	audit_close(r->row, outcome);

	AUTO(json) json_object *event = details_add_json(&c->details, named("callID", r, c));
	add_outcome(event, c);
	event_append(c->session.text, "call.finished", event);
}
