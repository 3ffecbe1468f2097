/* A session's history as the model sees it. */
#include "daemon/agent/history.h"

#include "daemon/store/messages.h"
#include "daemon/store/sessions.h"

enum { BYTES_PER_TOKEN = 4, TOKENS_PER_IMAGE = 1500 };

bool history_next(void *data, int64_t *cursor, json_object **message, struct err *e)
{
	const struct history *h = data;
	if (!*cursor)
		*cursor = messages_start(h->session) - 1;
	return messages_next(h->session, cursor, message, e);
}

void history_add_reply(struct history *h, json_object *message)
{
	json_object *usage = json_at(message, "usage");
	int64_t counted = json_int(usage, "input", 0) + json_int(usage, "cacheRead", 0) +
			  json_int(usage, "cacheWrite", 0) + json_int(usage, "output", 0);
	size_t size = 0;
	if (!counted)
		json_text(json_at(message, "parts"), &size);
	h->tokens = counted ?: h->tokens + (int64_t)size / BYTES_PER_TOKEN;
	json_set_bool(message, "cleared", true);
	messages_append(h->session, message);
	sessions_add_usage(h->session, message, h->tokens);
}

int64_t history_add_result(const char *session, json_object *call, const char *status,
			   const char *output, size_t size, json_object *images)
{
	static const char nothing[] = "(no output)";
	AUTO(json)
	json_object *message =
		message_new("tool", size ? output : nothing, size ?: strlen(nothing));
	JSON_EACH (image, images)
		json_push(json_at(message, "parts"), json_object_get(image));
	json_set_str(message, "callID", json_str(call, "id"));
	json_set_str(message, "name", json_str(call, "name"));
	json_set_str(message, "status", status);
	json_set_bool(message, "cleared", true);
	messages_append(session, message);
	return (int64_t)(size / BYTES_PER_TOKEN + json_count(images) * TOKENS_PER_IMAGE);
}

void history_repair(const char *session)
{
	static const char lost[] =
		"Zuno stopped before this call's result was stored. The call may or "
		"may not have run, and it was not run again.";
	AUTO(strv) struct strv answered = { 0 };
	AUTO(json) json_object *message = NULL;
	struct err left_to_the_commit;
	int64_t cursor = INT64_MAX;
	while (messages_previous(session, &cursor, &message, &left_to_the_commit) &&
	       str_eq(json_str(message, "role"), "tool")) {
		strv_add(&answered, json_str(message, "callID") ?: "");
		drop_json(&message);
	}
	JSON_EACH (part, json_at(message, "parts"))
		if (str_eq(json_str(part, "type"), "call") &&
		    !strv_has(&answered, json_str(part, "id")))
			history_add_result(session, part, "uncertain", lost, strlen(lost), NULL);
}

void history_deliver(const char *session, const char *id)
{
	history_repair(session);
	inbox_deliver(session, id);
}
