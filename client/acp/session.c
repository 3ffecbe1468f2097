/* The sessions that an editor has open, and the updates that it is sent. */
#include "client/acp/session.h"

#include "client/invocation.h"
#include "client/stdio/content.h"
#include "common/mem.h"

/* [{name, value}] becomes an object. */
static bool read_pairs(json_object *pairs, json_object *entry, const char *key)
{
	json_object *object = json_set(entry, key, json_object_new_object());
	JSON_EACH (pair, pairs) {
		if (!json_str(pair, "name") || !json_str(pair, "value"))
			return false;
		json_set_str(object, json_str(pair, "name"), json_str(pair, "value"));
	}
	return true;
}

/* Fills an entry like those of the config's `mcp`. */
static bool read_mcp_server(json_object *server, json_object *entry)
{
	const char *type = json_str(server, "type") ?: "stdio";
	if (str_eq(type, "http") && json_str(server, "url")) {
		json_set_str(entry, "url", json_str(server, "url"));
		return read_pairs(json_at(server, "headers"), entry, "headers");
	}
	if (!str_eq(type, "stdio") || !json_str(server, "command"))
		return false;
	json_object *command = json_set(entry, "command", json_object_new_array());
	json_push(command, json_object_get(json_at(server, "command")));
	JSON_EACH (argument, json_at(server, "args"))
		json_push(command, json_object_get(argument));
	return read_pairs(json_at(server, "env"), entry, "environment");
}

static bool read_mcp_servers(json_object *servers, json_object *invocation, struct err *e)
{
	if (!json_count(servers))
		return true;
	json_object *entries = json_set(invocation, "mcp", json_object_new_object());
	JSON_EACH (server, servers) {
		const char *name = json_str(server, "name");
		if (!name ||
		    !read_mcp_server(server, json_set(entries, name, json_object_new_object())))
			return fail(e, ERR_INVALID, 0,
				    "MCP server %zu must be {name, command, args, env} or "
				    "{type: \"http\", name, url, headers}",
				    server_index + 1);
	}
	return true;
}

bool session_new(struct server *s, json_object *params, struct session **out, struct err *e)
{
	struct args there = *s->args;
	const char *cwd = there.values[OPT_DIR] = json_str(params, "cwd");
	if (!cwd || *cwd != '/')
		return fail(e, ERR_INVALID, 0, "`cwd` must be an absolute path");
	AUTO(session) struct session *session = NEW(struct session);
	*session = (struct session){ .server = s, .directory = xstrdup(cwd) };
	there.values[OPT_AGENT] = NULL; /* with every prompt, it would undo a change of mode */
	if (!invocation_body(&there, &session->body, e) ||
	    !read_mcp_servers(json_at(params, "mcpServers"), json_at(session->body, "invocation"),
			      e))
		return false;
	args_copy(&there, OPT_MODEL, session->body, "model");
	*out = TAKE(session, NULL);
	return true;
}

void drop_session(struct session **session)
{
	struct session *s = TAKE(*session, NULL);
	if (!s)
		return;
	if (s->id)
		LIST_REMOVE(s, link);
	free(s->id);
	free(s->directory);
	drop_json(&s->body);
	free(s->agent);
	free(s->title);
	drop_strv(&s->warnings);
	free(s);
}

void session_adopt(struct session *s, json_object *shown)
{
	s->id = xstrdup(json_str(shown, "id") ?: "");
	s->agent = xstrdup(json_str(shown, "agent"));
	LIST_INSERT_HEAD(&OWNER(s->server, struct acp, server)->sessions, s, link);
}

bool session_find(struct server *s, json_object *params, struct session **out, struct err *e)
{
	const char *id = json_str(params, "sessionId");
	LIST_FOREACH (*out, &OWNER(s, struct acp, server)->sessions, link)
		if (str_eq((*out)->id, id))
			return true;
	return fail(e, ERR_NOT_FOUND, 0,
		    "session \"%.100s\" is not open; send session/new or session/load", id ?: "");
}

json_object *session_capability(const struct session *s, const char *name)
{
	return json_at(json_at(s->server->greeting, "clientCapabilities"), name);
}

void session_update(struct session *s, const char *kind, json_object *take_update)
{
	json_object *params = json_strings("sessionId", s->id);
	json_set_str(json_set(params, "update", take_update), "sessionUpdate", kind);
	jsonrpc_notify(s->server->rpc, "session/update", params);
}

void session_say(struct session *s, const char *kind, json_object *take_block)
{
	json_object *chunk = json_object_new_object();
	json_set(chunk, "content", take_block);
	session_update(s, kind, chunk);
}

/* True if that is news. */
static bool note(char **known, const char *value)
{
	if (!value || str_eq(*known, value))
		return false;
	free(TAKE(*known, xstrdup(value)));
	return true;
}

void session_changed(struct session *s, json_object *shown)
{
	if (note(&s->agent, json_str(shown, "agent")))
		session_update(s, "current_mode_update", json_strings("currentModeId", s->agent));
	if (note(&s->title, json_str(shown, "title")))
		session_update(s, "session_info_update", json_strings("title", s->title));
}

void session_show_plan(struct session *s, json_object *todos)
{
	json_object *plan = json_object_new_object();
	json_object *entries = json_set(plan, "entries", json_object_new_array());
	JSON_EACH (todo, todos)
		json_push(entries, json_strings("content", json_str(todo, "content"), "status",
						json_str(todo, "status"), "priority", "medium"));
	session_update(s, "plan", plan);
}

void session_warn(struct session *s, const char *message)
{
	if (strv_has(&s->warnings, message))
		return;
	strv_add(&s->warnings, message);
	AUTO(mem) char *text = xformat("\n\nWarning from Zuno: %s\n\n", message);
	if (json_at(session_capability(s, "session"), "notices"))
		session_update(s, "notice", json_strings("severity", "warning", "title", message));
	else
		session_say(s, "agent_message_chunk", content_text(text, strlen(text)));
}
