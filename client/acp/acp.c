/* `zuno acp`: the methods of the Agent Client Protocol, version 1. */
#include "client/acp/feed.h"
#include "client/acp/turn.h"

#include <time.h>

enum { PROTOCOL_VERSION = 1, LISTED_AT_ONCE = 500 };

static bool initialize(struct server *s, json_object *id, json_object *params, struct err *e)
{
	if (json_int(params, "protocolVersion", -1) < 0)
		return fail(e, ERR_INVALID, 0, "`initialize` needs a protocolVersion");
	json_object *result = json_tokener_parse(
		"{'authMethods': [], 'agentCapabilities': {'loadSession': true,"
		" 'promptCapabilities': {'image': true, 'audio': false, 'embeddedContext': true},"
		" 'mcpCapabilities': {'http': true, 'sse': false},"
		" 'sessionCapabilities': {'list': {}, 'resume': {}, 'close': {}}}}");
	json_set_int(result, "protocolVersion", PROTOCOL_VERSION);
	json_set(result, "agentInfo", server_identity());
	return server_reply(s, id, result);
}

static bool list_agents(struct session *session, json_object **out, struct err *e)
{
	return api_call(&session->server->api, "POST", "/api/agent", session->body, out, e);
}

/* Each agent is a mode. */
static json_object *with_modes(json_object *result, const char *current, json_object *agents)
{
	json_object *modes = json_set(result, "modes", json_strings("currentModeId", current));
	json_object *available = json_set(modes, "availableModes", json_object_new_array());
	JSON_EACH (agent, agents) {
		const char *name = json_str(agent, "name");
		json_push(available, json_strings("id", name, "name", name, "description",
						  json_str(agent, "description")));
	}
	return result;
}

static bool new_session(struct server *s, json_object *id, json_object *params, struct err *e)
{
	AUTO(session) struct session *session = NULL;
	AUTO(json) json_object *agents = NULL;
	AUTO(json) json_object *shown = NULL;
	if (!session_new(s, params, &session, e) || !list_agents(session, &agents, e))
		return false;
	args_copy(s->args, OPT_AGENT, session->body, "agent");
	if (!api_call(&s->api, "POST", "/api/session", session->body, &shown, e))
		return false;
	json_object_object_del(session->body, "agent");
	session_adopt(TAKE(session, NULL), shown);
	return server_reply(s, id,
			    with_modes(json_strings("sessionId", json_str(shown, "id")),
				       json_str(shown, "agent"), agents));
}

static bool close_if_open(struct server *s, json_object *params, struct err *e)
{
	struct session *session;
	if (!session_find(s, params, &session, e))
		return false;
	turns_cancel(session, true);
	drop_session(&session);
	return true;
}

static bool fetch(struct session *session, const char *id, json_object **shown, struct err *e)
{
	if (!id || !*id)
		return fail(e, ERR_INVALID, 0, "give a sessionId");
	AUTO(mem) char *here = realpath(session->directory, NULL);
	if (!api_session_call(&session->server->api, id, "GET", "", NULL, shown, e))
		return false;
	const char *there = json_str(json_at(*shown, "location"), "directory");
	return str_eq(here, there) ||
	       fail(e, ERR_INVALID, 0, "that session works in %s; open it there", there ?: "");
}

static bool reopen(struct server *s, json_object *id, json_object *params, bool replay,
		   struct err *e)
{
	AUTO(session) struct session *session = NULL;
	AUTO(json) json_object *agents = NULL;
	AUTO(json) json_object *shown = NULL;
	if (!session_new(s, params, &session, e) ||
	    !fetch(session, json_str(params, "sessionId"), &shown, e) ||
	    !list_agents(session, &agents, e))
		return false;
	close_if_open(s, params, e);
	session_adopt(session, shown);
	if (replay && !feed_replay(session, e))
		return false;
	if (replay && json_count(json_at(shown, "todos")))
		session_show_plan(session, json_at(shown, "todos"));
	return server_reply(
		s, id, with_modes(json_object_new_object(), TAKE(session, NULL)->agent, agents));
}

static bool load_session(struct server *s, json_object *id, json_object *params, struct err *e)
{
	return reopen(s, id, params, true, e);
}

static bool resume_session(struct server *s, json_object *id, json_object *params, struct err *e)
{
	return reopen(s, id, params, false, e);
}

static bool close_session(struct server *s, json_object *id, json_object *params, struct err *e)
{
	return close_if_open(s, params, e) && server_reply(s, id, NULL);
}

static void add_listed(json_object *sessions, json_object *shown)
{
	time_t updated = json_int(json_at(shown, "time"), "updated", 0) / 1000;
	char stamp[32];
	strftime(stamp, sizeof(stamp), "%FT%TZ", gmtime(&updated));
	json_push(sessions, json_strings("sessionId", json_str(shown, "id"), "cwd",
					 json_str(json_at(shown, "location"), "directory"), "title",
					 json_str(shown, "title"), "updatedAt", stamp));
}

static bool list_sessions(struct server *s, json_object *id, json_object *params, struct err *e)
{
	AUTO(json) json_object *result = json_object_new_object();
	json_object *sessions = json_set(result, "sessions", json_object_new_array());
	AUTO(buf) struct buf path = { 0 };
	buf_printf(&path, "/api/session?kind=chat&limit=%d", LISTED_AT_ONCE);
	api_add_query(&path, "directory", json_str(params, "cwd"));
	api_add_query(&path, "cursor", json_str(params, "cursor"));
	AUTO(json) json_object *page = NULL;
	if (!api_fetch(&s->api, "GET", path.data, NULL, &page, e))
		return false;
	JSON_EACH (shown, json_at(page, "data"))
		add_listed(sessions, shown);
	if (json_str(page, "next"))
		json_set_str(result, "nextCursor", json_str(page, "next"));
	return server_reply(s, id, TAKE(result, NULL));
}

static bool set_mode(struct server *s, json_object *id, json_object *params, struct err *e)
{
	struct session *session;
	if (!session_find(s, params, &session, e))
		return false;
	if (!json_str(params, "modeId"))
		return fail(e, ERR_INVALID, 0, "give a modeId");
	AUTO(json) json_object *body = json_strings("agent", json_str(params, "modeId"));
	AUTO(json) json_object *switched = NULL;
	json_set(body, "invocation", json_object_get(json_at(session->body, "invocation")));
	if (!api_session_call(&s->api, session->id, "POST", "/agent", body, &switched, e))
		return false;
	session_changed(session, switched);
	return server_reply(s, id, NULL);
}

static bool prompt(struct server *s, json_object *id, json_object *params, struct err *e)
{
	struct session *session;
	return session_find(s, params, &session, e) &&
	       turn_start(session, id, json_at(params, "prompt"), e);
}

static void cancel_session(struct server *s, json_object *params)
{
	struct session *session;
	struct err ignored;
	if (session_find(s, params, &session, &ignored))
		turns_cancel(session, false);
}

static const struct protocol protocol = {
	.methods =
		(const struct method[]){
			{ "initialize", initialize, .early = true },
			{ "session/new", .answer = new_session },
			{ "session/load", .answer = load_session },
			{ "session/resume", .answer = resume_session },
			{ "session/close", .answer = close_session },
			{ "session/list", .answer = list_sessions },
			{ "session/set_mode", .answer = set_mode },
			{ "session/prompt", .answer = prompt },
			{ "session/cancel", .hear = cancel_session },
			{ 0 },
		},
	.cancellation = "$/cancel_request",
	.cancel = turn_cancel,
};

static void drop_acp(struct acp *acp)
{
	for (struct session *session; (session = LIST_FIRST(&acp->sessions));)
		drop_session(&session);
	drop_server(&acp->server);
}

bool verb_acp(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(acp) struct acp acp = { 0 };
	return server_run(&acp.server, a, &protocol, e);
}
