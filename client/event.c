/* Decoding a session's events. */
#include "client/event.h"

/* clang-format off */
static const struct {
	const char *type, *role;
	enum event_kind kind;
	const char *text; /* the member that holds it */
} types[] = {
	{ "text.delta", NULL, EVENT_TEXT, "text" },
	{ "reasoning.delta", NULL, EVENT_REASONING, "text" },
	{ "output.delta", NULL, EVENT_OUTPUT, "text" },
	{ "retry", NULL, EVENT_RETRY, "message" },
	{ "warning", NULL, EVENT_WARNING, "message" },
	{ "message", "user", EVENT_PROMPT, NULL },
	{ "message", "assistant", EVENT_REPLY, NULL },
	{ "message", "tool", EVENT_RESULT, NULL },
	{ "call.started", NULL, EVENT_CALL_STARTED, NULL },
	{ "call.finished", NULL, EVENT_CALL_FINISHED, NULL },
	{ "background.finished", NULL, EVENT_BACKGROUND_ENDED, NULL },
	{ "undo.finished", NULL, EVENT_UNDONE, "message" },
	{ "turn.started", NULL, EVENT_TURN_STARTED, NULL },
	{ "turn.finished", NULL, EVENT_TURN_FINISHED, NULL },
	{ "permission.asked", NULL, EVENT_PERMISSION_ASKED, NULL },
	{ "question.asked", NULL, EVENT_QUESTION_ASKED, NULL },
	{ "permission.replied", NULL, EVENT_REPLIED, NULL },
	{ "question.replied", NULL, EVENT_REPLIED, NULL },
	{ "permission.abandoned", NULL, EVENT_ABANDONED, NULL },
	{ "question.abandoned", NULL, EVENT_ABANDONED, NULL },
	{ "session.created", NULL, EVENT_SESSION_CREATED, NULL },
	{ "session.updated", NULL, EVENT_SESSION_UPDATED, NULL },
	{ "session.deleted", NULL, EVENT_SESSION_DELETED, NULL },
};
/* clang-format on */

static void add_member(struct buf *out, json_object *holder, const char *key)
{
	if (key && json_str(holder, key))
		buf_add(out, json_str(holder, key),
			json_object_get_string_len(json_at(holder, key)));
}

void event_add_parts(const struct session_event *ev, const char *type, struct buf *out)
{
	JSON_EACH (part, ev->parts)
		if (str_eq(json_str(part, "type"), type))
			add_member(out, part, "text");
}

struct call_facts call_facts_of(json_object *data)
{
	return (struct call_facts){
		.id = json_str(data, "callID") ?: "",
		.tool = json_str(data, "tool") ?: json_str(data, "name") ?: "",
		.title = json_str(data, "title") ?: "",
		.status = json_str(data, "status"),
		.error = json_str(data, "error"),
		.diff = json_str(data, "diff"),
		.hunks = json_at(data, "hunks"),
		.todos = json_at(data, "todos"),
		.exited = json_at(data, "exit"),
		.exit = (int)json_int(data, "exit", 0),
		.completed = str_eq(json_str(data, "status"), "completed"),
	};
}

static void describe_turn_end(struct session_event *ev)
{
	ev->failed = json_at(ev->data, "error");
	if (ev->failed)
		add_member(&ev->text, json_at(ev->data, "error"), "message");
	else if (str_eq(json_str(ev->data, "status"), "interrupted"))
		buf_add_str(&ev->text, "Interrupted.");
}

struct session_event event_decode(json_object *event)
{
	json_object *data = json_at(event, "data");
	struct session_event ev = { .whole = event,
				    .data = data,
				    .parts = json_at(data, "parts"),
				    .call = call_facts_of(data) };
	for (size_t i = 0; i < COUNT(types) && !ev.kind; i++) {
		if (!str_eq(json_str(event, "type"), types[i].type) ||
		    (types[i].role && !str_eq(json_str(data, "role"), types[i].role)))
			continue;
		ev.kind = types[i].kind;
		add_member(&ev.text, data, types[i].text);
	}
	event_add_parts(&ev, "text", &ev.text);
	if (ev.kind == EVENT_PROMPT && json_flag(data, "synthetic"))
		ev.kind = EVENT_NOTE;
	else if (ev.kind == EVENT_TURN_FINISHED)
		describe_turn_end(&ev);
	else if (ev.kind == EVENT_BACKGROUND_ENDED)
		buf_printf(&ev.text, "A background command ended with status %d.", ev.call.exit);
	return ev;
}

void drop_session_event(struct session_event *ev)
{
	drop_buf(&ev->text);
}
