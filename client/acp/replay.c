/* Showing an editor the history of a session that it loads. */
#include "client/acp/replay.h"

#include "client/acp/calls.h"
#include "client/stdio/content.h"

static void replay_part(struct session *s, const char *role, json_object *part)
{
	const char *type = json_str(part, "type");
	const char *kind =
		str_eq(type, "reasoning") ? "agent_thought_chunk" : "agent_message_chunk";
	json_object *block = content_of_part(part);
	if (block)
		session_say(s, str_eq(role, "user") ? "user_message_chunk" : kind, block);
	else if (str_eq(type, "call"))
		calls_announce(s, part);
}

static bool replay_message(void *data, json_object *message, UNUSED struct err *e)
{
	const char *role = json_str(message, "role");
	if (str_eq(role, "tool"))
		calls_finish(data, message, NULL);
	else if (!json_flag(message, "synthetic"))
		JSON_EACH (part, json_at(message, "parts"))
			replay_part(data, role, part);
	return true;
}

bool replay_history(struct session *s, struct err *e)
{
	AUTO(mem) char *path = api_session_path(s->id, "/message");
	server_set_blocking(true);
	bool whole = api_each(&s->server->api, path, SIZE_MAX, replay_message, s, e);
	server_set_blocking(false);
	return whole;
}
