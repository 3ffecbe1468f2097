/* `zuno mcp serve`: Zuno's shell and file tools for another agent. */
#include "client/invocation.h"
#include "client/mcp/elicit.h"
#include "client/say.h"
#include "client/stdio/content.h"
#include "common/id.h"
#include "common/mem.h"

/* A call that ends sooner than WATCH_AFTER_MS asked nothing, and is spared an event stream. */
enum { WATCH_AFTER_MS = 25, PROGRESS_MS = 1000 };

/* The newest first. */
static const char *const versions[] = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05" };
/* The rest serve Zuno's own turns. */
static const char *const served_tools[] = { "shell",	   "bg",   "read", "write", "edit",
					    "apply_patch", "list", "grep", "glob" };

struct tool_server {
	struct server server;
	json_object *body; /* for every request to the daemon */
	char *session;
	bool used, can_elicit, warned;
	struct elicitor elicitor;
};

struct served_call {
	struct task task;
	json_object *params;
	struct id session; /* that it was sent to */
	uv_timer_t timer;
	uint64_t began_ms;
	bool repeated;
};

static struct tool_server *tools_of(struct server *s)
{
	return OWNER(s, struct tool_server, server);
}

static bool is_among(const char *word, const char *const *words, size_t count)
{
	while (count && !str_eq(words[count - 1], word))
		count--;
	return count;
}

static bool open_session(struct tool_server *t, struct err *e)
{
	AUTO(json) json_object *session = NULL;
	if (!api_call(&t->server.api, "POST", "/api/session", t->body, &session, e))
		return false;
	free(TAKE(t->session, xstrdup(json_str(session, "id"))));
	elicitor_rest(&t->elicitor);
	drop_buf(&t->elicitor.cursor);
	return t->session || fail(e, ERR_IO, 0, "the daemon named no session");
}

/* A server can outlast its session, which `zuno session prune` may delete or archive. */
static bool was_pruned(const struct err *e)
{
	return e->kind == ERR_NOT_FOUND || e->kind == ERR_CONFLICT;
}

/* Ends the background commands, which nobody could reach any more, and leaves no empty session. */
static void close_session(struct tool_server *t)
{
	AUTO(json) json_object *body = json_object_new_object();
	AUTO(json) json_object *messages = NULL;
	struct err ignored;
	json_set_bool(body, "background", true);
	if (t->used)
		api_session_call(&t->server.api, t->session, "POST", "/interrupt", body, NULL,
				 &ignored);
	else if (api_session_call(&t->server.api, t->session, "GET", "/message?limit=1", NULL,
				  &messages, &ignored) &&
		 !json_count(messages))
		api_session_call(&t->server.api, t->session, "DELETE", "", NULL, NULL, &ignored);
}

static bool initialize(struct server *s, json_object *id, json_object *params, struct err *e)
{
	struct tool_server *t = tools_of(s);
	const char *version = json_str(params, "protocolVersion");
	if (!version)
		return fail(e, ERR_INVALID, 0, "`initialize` needs a protocolVersion");
	t->can_elicit = relay_has_forms(json_at(json_at(params, "capabilities"), "elicitation"));
	json_set_str(t->body, "asks", t->can_elicit ? "wait" : "watched");
	if (!t->session && !open_session(t, e))
		return false;
	if (!t->can_elicit)
		say("this client cannot ask for approval; to answer asks: zuno attach %s",
		    t->session);

	AUTO(mem)
	char *instructions = xformat(
		"These tools work in %s, under the user's permission rules and sandbox. A refusal "
		"says why: tell the user, and do not try another way.",
		json_str(json_at(t->body, "invocation"), "directory"));
	json_object *result =
		json_strings("protocolVersion",
			     is_among(version, versions, COUNT(versions)) ? version : *versions,
			     "instructions", instructions);
	json_set(result, "serverInfo", server_identity());
	json_set(json_set(result, "capabilities", json_object_new_object()), "tools",
		 json_object_new_object());
	return server_reply(s, id, result);
}

static bool ping(struct server *s, json_object *id, UNUSED json_object *params,
		 UNUSED struct err *e)
{
	return server_reply(s, id, NULL);
}

static bool list_tools(struct server *s, json_object *id, UNUSED json_object *params, struct err *e)
{
	struct tool_server *t = tools_of(s);
	AUTO(json) json_object *offered = NULL;
	for (bool repeated = false; !api_session_call(&t->server.api, t->session, "POST",
						      "/tool/list", t->body, &offered, e);)
		if (TAKE(repeated, true) || !was_pruned(e) || !open_session(t, e))
			return false;
	json_object *result = json_object_new_object();
	json_object *tools = json_set(result, "tools", json_object_new_array());
	JSON_EACH (tool, offered) {
		const char *name = json_str(tool, "name");
		if (!is_among(name, served_tools, COUNT(served_tools)))
			continue;
		json_object *shown = json_push(tools, json_strings("name", name, "description",
								   json_str(tool, "description")));
		json_set(shown, "inputSchema", json_object_get(json_at(tool, "parameters")));
		json_set_bool(json_set(shown, "annotations", json_object_new_object()),
			      "readOnlyHint", json_flag(tool, "readOnly"));
	}
	return server_reply(s, id, result);
}

/* The output and the images are for the model. The other facts go along for programs. */
static json_object *result_of(json_object *outcome)
{
	json_object *result = json_object_new_object();
	json_object *content = json_set(result, "content", json_object_new_array());
	json_object *output = json_at(outcome, "output");
	json_set(json_push(content, json_strings("type", "text")), "text",
		 json_object_get_string_len(output) ? json_object_get(output)
						    : json_object_new_string("(no output)"));
	JSON_EACH (image, json_at(outcome, "images"))
		json_push(content, content_of_part(image));
	json_set_bool(result, "isError",
		      !str_eq(json_str(outcome, "status"), "completed") ||
			      json_int(outcome, "exit", 0));
	json_object *facts = json_set(json_set(result, "_meta", json_object_new_object()),
				      "zuno/result", json_object_new_object());
	JSON_MEMBERS (name, value, outcome)
		if (!str_eq(name, "output") && !str_eq(name, "images"))
			json_set(facts, name, json_object_get(value));
	return result;
}

static void call_on_close(uv_handle_t *timer)
{
	struct served_call *c = timer->data;
	drop_json(&c->params);
	free(c);
}

static void call_release(struct task *task)
{
	if (LIST_EMPTY(&task->server->tasks))
		elicitor_rest(&tools_of(task->server)->elicitor);
	uv_close((uv_handle_t *)&OWNER(task, struct served_call, task)->timer, call_on_close);
}

static void call_answer(struct served_call *c, json_object *outcome)
{
	/* Each call repeats it, and the user needs to hear it once. */
	struct tool_server *t = tools_of(c->task.server);
	const char *warning = json_str(outcome, "warning");
	if (warning && !TAKE(t->warned, true))
		say("warning: %s", warning);
	server_reply(c->task.server, c->task.id, result_of(outcome));
	task_end(&c->task);
}

/* The model is to hear of it, so it is a result and not a protocol error. */
static void call_fail(struct served_call *c, const struct err *e)
{
	AUTO(json) json_object *outcome = json_strings("output", e->msg, "code", err_code(e->kind));
	call_answer(c, outcome);
}

static void call_send(struct served_call *c);

static void call_on_done(void *data, json_object *reply, const struct err *failure)
{
	struct served_call *c = data;
	struct err e;
	api_close(TAKE(c->task.request, NULL));
	if (!failure)
		call_answer(c, json_at(reply, "data"));
	else if (TAKE(c->repeated, true) || !was_pruned(failure))
		call_fail(c, failure);
	else if (!str_eq(c->session.text, tools_of(c->task.server)->session) ||
		 open_session(tools_of(c->task.server), &e))
		call_send(c);
	else
		call_fail(c, &e);
}

static void call_send(struct served_call *c)
{
	static const struct api_ops ops = { .on_done = call_on_done };
	struct tool_server *t = tools_of(c->task.server);
	AUTO(mem) char *path = api_session_path(t->session, "/tool");
	c->session = id_from(t->session);
	json_set(t->body, "tool", json_object_get(json_at(c->params, "name")));
	json_set(t->body, "input", json_object_get(json_at(c->params, "arguments")));
	c->task.request = api_start(&t->server.api, "POST", path, t->body, &ops, c);
	json_object_object_del(t->body, "input");
}

/* Progress keeps a client from timing a long call out. */
static void call_on_timer(uv_timer_t *timer)
{
	struct served_call *c = timer->data;
	struct tool_server *t = tools_of(c->task.server);
	if (t->can_elicit)
		elicitor_watch(&t->elicitor, t->session);
	json_object *token = json_at(json_at(c->params, "_meta"), "progressToken");
	if (!token)
		return;
	json_object *progress = json_object_new_object();
	json_set(progress, "progressToken", json_object_get(token));
	json_set_int(progress, "progress", (int64_t)(uv_now(timer->loop) - c->began_ms));
	jsonrpc_notify(t->server.rpc, "notifications/progress", progress);
}

static bool call_tool(struct server *s, json_object *id, json_object *params, struct err *e)
{
	const char *name = json_str(params, "name");
	json_object *arguments = json_at(params, "arguments");
	if (!is_among(name, served_tools, COUNT(served_tools)))
		return fail(e, ERR_INVALID, 0, "there is no tool named \"%.200s\"; see tools/list",
			    name ?: "");
	if (arguments && !json_object_is_type(arguments, json_type_object))
		return fail(e, ERR_INVALID, 0, "`arguments` must be an object");
	struct served_call *c = NEW(struct served_call);
	task_begin(&c->task, s, id, call_release);
	c->params = json_object_get(params);
	c->began_ms = uv_now(uv_default_loop());
	uv_timer_init(uv_default_loop(), &c->timer);
	c->timer.data = c;
	uv_timer_start(&c->timer, call_on_timer, WATCH_AFTER_MS, PROGRESS_MS);
	tools_of(s)->used = true;
	call_send(c);
	return true;
}

static const struct protocol mcp = {
	.methods =
		(const struct method[]){
			{ "initialize", initialize, .early = true },
			{ "ping", ping, .early = true },
			{ "tools/list", .answer = list_tools },
			{ "tools/call", .answer = call_tool },
			{ 0 },
		},
	.cancellation = "notifications/cancelled",
	.cancel = task_end,
};

static void drop_tool_server(struct tool_server *t)
{
	if (t->session)
		close_session(t);
	drop_server(&t->server);
	drop_json(&t->body);
	drop_buf(&t->elicitor.cursor);
	free(t->session);
}

bool verb_mcp_serve(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(tool_server) struct tool_server t = { .elicitor.relay.server = &t.server };
	if (!invocation_body(a, &t.body, e))
		return false;
	/* None of their tools is served, and one of them might be this very command. */
	json_set_bool(json_at(t.body, "invocation"), "mcp", false);
	json_set_str(t.body, "kind", "mcp");
	json_set_str(t.body, "title", "zuno mcp serve");
	return server_run(&t.server, a, &mcp, e);
}
