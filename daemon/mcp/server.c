/* One MCP server: starting it, the handshake, its list of tools, and starting it again. */
#include "daemon/mcp/server.h"

#include "common/log.h"
#include "common/mem.h"
#include "daemon/mcp/catalog.h"
#include "daemon/mcp/http.h"
#include "daemon/process/environment.h"
#include "daemon/process/rpc_child.h"

#include <sys/param.h>

enum {
	CALL_MS = 60000,
	START_MS = 30000,
	START_LEAST_MS = 10000, /* a short time-out is meant for calls, not for starting Node */
	LISTINGS_MAX = 8,	/* further changes are followed at the server's next use */
};

/* Newest first. What Zuno uses of the protocol is the same in all of them. */
static const char *const versions[] = { "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05" };

static uint64_t start_limit(const struct mcp_server *s)
{
	return MAX(json_int(s->entry, "timeout", START_MS), START_LEAST_MS);
}

static void revise(struct mcp_server *s, enum mcp_state state)
{
	static uint64_t last_revision;
	s->state = state;
	s->revision = ++last_revision;
	uv_timer_stop(&s->deadline);
}

static void disconnect(struct mcp_server *s)
{
	jsonrpc_close(s->rpc);
	mcp_request_cancel(TAKE(s->listing, NULL));
	s->rpc = NULL;
	s->http = NULL;
}

static void set_error(struct mcp_server *s, const char *problem)
{
	free(TAKE(s->error, xstrdup(problem)));
}

static void give_up(struct mcp_server *s, const char *problem)
{
	set_error(s, problem);
	log_line(LOG_WARNING, "MCP server %s failed: %s", s->name, s->error);
	disconnect(s);
	revise(s, MCP_FAILED);
	mcp_requests_fail(&s->requests, true, s->error);
}

static void server_on_tools(void *data, json_object *list, const char *problem);

static void list_tools(struct mcp_server *s)
{
	if (!s->list_is_stale || s->listing || s->listings >= LISTINGS_MAX)
		return;
	s->list_is_stale = false;
	s->listings++;
	struct mcp_query q = { .method = "tools/list",
			       .items = "tools",
			       .timeout_ms = start_limit(s),
			       .on_done = server_on_tools,
			       .data = s };
	s->listing = mcp_request_new(&s->requests, &q);
	mcp_request_send(s->listing, s->rpc);
}

static void settle(struct mcp_server *s, json_object *take_tools)
{
	json_object_put(TAKE(s->tools, take_tools));
	revise(s, MCP_CONNECTED);
	list_tools(s);
	if (!s->listing)
		mcp_requests_advance(&s->requests, s->rpc);
}

static void server_on_tools(void *data, json_object *list, const char *problem)
{
	struct mcp_server *s = data;
	json_object *tools;
	struct err e;
	s->listing = NULL;
	if (!problem && catalog_build(s->name, list, &tools, &e))
		settle(s, tools);
	else
		give_up(s, problem ?: e.msg);
}

static bool agree(struct mcp_server *s, json_object *result, struct err *e)
{
	const char *version = json_str(result, "protocolVersion");
	size_t known = 0;
	while (known < COUNT(versions) && !str_eq(versions[known], version))
		known++;
	if (known == COUNT(versions))
		return fail(e, ERR_UNSUPPORTED, 0,
			    "it speaks protocol version %.40s, and Zuno speaks %s to %s",
			    version ?: "(none)", versions[COUNT(versions) - 1], versions[0]);
	if (s->http)
		mcp_http_agree(s->http, version);
	json_object *capabilities = json_at(result, "capabilities");
	s->has_resources = json_at(capabilities, "resources");
	/* A server that declares nothing at all may still have tools. */
	s->has_tools = json_at(capabilities, "tools") || !json_first_member(capabilities);
	return true;
}

static void server_on_initialized(void *data, json_object *result,
				  const struct jsonrpc_error *error)
{
	struct mcp_server *s = data;
	struct err e;
	if (error || !agree(s, result, &e)) {
		give_up(s, error ? error->message : e.msg);
		return;
	}
	jsonrpc_notify(s->rpc, "notifications/initialized", NULL);
	s->list_is_stale = s->has_tools;
	if (s->has_tools)
		list_tools(s);
	else
		settle(s, NULL);
}

static void server_on_request(void *data, json_object *id, const char *method,
			      UNUSED json_object *params)
{
	struct mcp_server *s = data;
	if (str_eq(method, "ping"))
		jsonrpc_reply(s->rpc, id, json_object_new_object());
	else
		jsonrpc_refuse(s->rpc, id, JSONRPC_NO_METHOD, "Zuno does not offer %.100s", method);
}

static void server_on_notification(void *data, const char *method, json_object *params)
{
	struct mcp_server *s = data;
	if (str_eq(method, "notifications/progress")) {
		mcp_requests_progress(&s->requests, params);
	} else if (str_eq(method, "notifications/tools/list_changed") && s->has_tools) {
		s->list_is_stale = true;
		list_tools(s);
	}
}

static void server_on_abandoned(void *data, int64_t id)
{
	struct mcp_server *s = data;
	json_object *params = json_object_new_object();
	json_set_int(params, "requestId", id);
	jsonrpc_notify(s->rpc, "notifications/cancelled", params);
}

static void server_on_end(void *data, const char *problem)
{
	give_up(data, problem);
}

static void server_on_deadline(uv_timer_t *timer)
{
	struct mcp_server *s = timer->data;
	give_up(s, s->error ?: "it timed out while starting; its `timeout` sets the limit");
}

void mcp_server_environment(const struct authority *a, json_object *entry, struct strv *env)
{
	environment_build(a,
			  &(struct launch){ .directory = a->invocation->directory,
					    .host = !json_flag(entry, "sandbox"),
					    .resident = true },
			  env);
}

static struct jsonrpc *connect_to(struct mcp_server *s, struct err *e)
{
	static const struct jsonrpc_ops ops = { server_on_request, server_on_notification,
						server_on_abandoned, server_on_end,
						.lenient = true };
	AUTO(strv) struct strv words = { 0 };
	if (json_at(s->entry, "url")) {
		strv_extend(&words, s->authority->invocation->env.items);
		return mcp_http_open(s->entry, &words, &ops, s, &s->http, e);
	}
	struct launch launch;
	if (!launch_for_entry(s->authority, s->entry, &words, &launch, e))
		return NULL;
	return rpc_child_start(s->authority, &launch, FRAMING_LINES, &ops, s, e);
}

static void begin(struct mcp_server *s)
{
	struct err e;
	revise(s, MCP_STARTING);
	s->has_tools = false;
	s->listings = 0;
	s->rpc = connect_to(s, &e);
	set_error(s, s->rpc ? NULL : e.msg);
	uv_timer_start(&s->deadline, server_on_deadline, s->rpc ? start_limit(s) : 0, 0);
	if (!s->rpc)
		return;
	json_object *params = json_strings("protocolVersion", versions[0]);
	json_set(params, "capabilities", json_object_new_object());
	json_set(params, "clientInfo", json_strings("name", "zuno", "version", ZUNO_VERSION));
	jsonrpc_call(s->rpc, "initialize", params, 0, server_on_initialized, s);
}

/* A call that changed the tools ends only once they are known, so that the model's next step has
 * them. One that failed as the server died ends once that is known, so the next starts it again. */
static void server_on_answered(struct mcp_requests *all, struct mcp_request *r)
{
	struct mcp_server *s = OWNER(all, struct mcp_server, requests);
	if (!jsonrpc_ended(s->rpc) && (!s->listing || r == s->listing))
		mcp_request_deliver(r);
}

static void server_on_session_gone(struct mcp_requests *all)
{
	struct mcp_server *s = OWNER(all, struct mcp_server, requests);
	if (s->state == MCP_STARTING) {
		give_up(s, MCP_SESSION_GONE);
		return;
	}
	disconnect(s);
	begin(s);
	mcp_requests_fail(all, false, MCP_SESSION_GONE);
}

struct mcp_server *mcp_server_start(const char *name, json_object *entry, struct authority *a)
{
	struct mcp_server *s = NEW(struct mcp_server);
	*s = (struct mcp_server){ .name = xstrdup(name),
				  .entry = json_object_get(entry),
				  .authority = authority_ref(a),
				  .requests = { .on_answered = server_on_answered,
						.on_session_gone = server_on_session_gone } };
	uv_timer_init(uv_default_loop(), &s->deadline);
	s->deadline.data = s;
	begin(s);
	return s;
}

void mcp_server_revive(struct mcp_server *s)
{
	s->listings = 0;
	if (s->state == MCP_FAILED)
		begin(s);
	else if (s->state == MCP_CONNECTED)
		list_tools(s);
}

bool mcp_server_settling(const struct mcp_server *s)
{
	return s->state == MCP_STARTING || s->listing;
}

struct mcp_request *mcp_server_ask(struct mcp_server *s, const struct mcp_query *q)
{
	struct mcp_query timed = *q;
	timed.timeout_ms = json_int(s->entry, "timeout", CALL_MS);
	mcp_server_revive(s);
	struct mcp_request *r = mcp_request_new(&s->requests, &timed);
	if (s->state == MCP_CONNECTED && q->method)
		mcp_request_send(r, s->rpc);
	return r;
}

static void server_on_close(uv_handle_t *handle)
{
	struct mcp_server *s = handle->data;
	drop_json(&s->entry);
	drop_json(&s->tools);
	drop_authority(&s->authority);
	free(s->name);
	free(s->error);
	free(s->key);
	free(s);
}

void mcp_server_close(struct mcp_server *s)
{
	disconnect(s);
	uv_close((uv_handle_t *)&s->deadline, server_on_close);
	mcp_requests_fail(&s->requests, true, "it was shut down");
}
