/* The tools of MCP servers, which are known only at run time. */
#include "daemon/call/mcp_tools.h"

#include "common/mem.h"
#include "daemon/mcp/catalog.h"
#include "daemon/mcp/content.h"
#include "daemon/store/events.h"

enum { PREVIEW_MS = 50 };

struct mcp_call {
	struct mcp_server *server;
	struct mcp_request *request;
	uint64_t previewed_ms;
};

/* The first server that has the tool, as in mcp_tools_known; or else the likeliest to get it. */
static struct mcp_server *holder(const struct call *c)
{
	AUTO(json) json_object *entries = mcp_entries(c->authority);
	struct mcp_server *likeliest = NULL;
	JSON_MEMBERS (name, entry, entries) {
		if (!catalog_may_hold(name, c->tool->name))
			continue;
		struct mcp_server *s = mcp_pool_get(c->authority, name, entry);
		if (json_at(s->tools, c->tool->name))
			return s;
		if (!likeliest || strlen(name) > strlen(likeliest->name))
			likeliest = s;
	}
	return likeliest;
}

static bool check_known(const struct call *c, const struct mcp_server *s, struct err *e)
{
	return json_at(s->tools, c->tool->name) ||
	       fail(e, ERR_INVALID, 0, "there is no tool named \"%s\" on MCP server %s",
		    c->tool->name, s->name);
}

/* A server's own word that a tool only reads is no reason to spare it strict mode's ask. */
static bool mcp_plan(struct call *c, struct err *e)
{
	c->title = xstrdup(json_text(c->input, NULL));
	call_judge(c, c->tool->name, true);
	if (c->verdict.action != ACTION_ASK)
		return true;
	const struct mcp_server *s = holder(c);
	return s->state != MCP_CONNECTED || mcp_server_settling(s) || check_known(c, s, e);
}

void mcp_call_fail(struct call *c, const char *server, const char *problem)
{
	struct err e;
	err_set(&e, ERR_IO, 0, "MCP server %s: %s", server, problem);
	call_fail(c, &e);
}

static void mcp_call_on_progress(void *data, json_object *params)
{
	struct call *c = data;
	struct mcp_call *u = c->state;
	uint64_t now = uv_now(uv_default_loop());
	if (now - u->previewed_ms < PREVIEW_MS)
		return;
	u->previewed_ms = now;
	AUTO(buf) struct buf line = { 0 };
	buf_printf(&line, "%g", json_object_get_double(json_at(params, "progress")));
	if (json_at(params, "total"))
		buf_printf(&line, "/%g", json_object_get_double(json_at(params, "total")));
	if (json_str(params, "message"))
		buf_printf(&line, " %.500s", json_str(params, "message"));
	buf_add_char(&line, '\n');
	AUTO(json) json_object *event = json_strings("callID", c->id.text, "text", line.data);
	event_preview(c->session.text, "output.delta", event);
}

static void mcp_call_on_result(void *data, json_object *result, const char *problem)
{
	struct call *c = data;
	struct mcp_call *u = c->state;
	u->request = NULL;
	mcp_content_add(result, &c->output, &c->images);
	if (problem || json_flag(result, "isError"))
		mcp_call_fail(c, u->server->name, problem ?: "the tool reported an error");
	else
		call_complete(c);
}

static void mcp_call_on_ready(void *data, UNUSED json_object *nothing, const char *problem)
{
	struct call *c = data;
	struct mcp_call *u = c->state;
	u->request = NULL;
	if (problem)
		mcp_call_fail(c, u->server->name, problem);
	else
		call_resume(c);
}

/* A list of tools is waited for only once, since a server may never stop changing it. */
static bool mcp_waits(struct call *c)
{
	struct mcp_call *u = c->state = NEW(struct mcp_call);
	u->server = holder(c);
	if (c->waited && u->server->state == MCP_CONNECTED)
		return false;
	mcp_server_revive(u->server);
	if (mcp_server_settling(u->server))
		u->request = mcp_server_ask(
			u->server, &(struct mcp_query){ .on_done = mcp_call_on_ready, .data = c });
	return u->request;
}

static void mcp_run(struct call *c)
{
	struct mcp_call *u = c->state;
	struct err e;
	if (!check_known(c, u->server, &e)) {
		call_fail(c, &e);
		return;
	}
	json_object *tool = json_at(u->server->tools, c->tool->name);
	AUTO(json) json_object *params = json_strings("name", json_str(tool, "original"));
	json_set(params, "arguments", json_object_get(c->input));
	u->request =
		mcp_server_ask(u->server, &(struct mcp_query){ .method = "tools/call",
							       .params = params,
							       .on_progress = mcp_call_on_progress,
							       .on_done = mcp_call_on_result,
							       .data = c });
}

static void mcp_release(void *state)
{
	AUTO(mem) struct mcp_call *u = state;
	mcp_request_cancel(u->request);
}

bool mcp_tool_define(const struct authority *a, const char *name, struct tool *out)
{
	static const struct param unchecked[] = { { 0 } };
	AUTO(json) json_object *entries = mcp_entries(a);
	*out = (struct tool){ .name = name,
			      .permission = name,
			      .params = unchecked,
			      .feeds_program = true,
			      .plan = mcp_plan,
			      .waits = mcp_waits,
			      .run = mcp_run,
			      .cancel = call_fail_interrupted,
			      .release = mcp_release };
	JSON_MEMBERS (server, entry, entries)
		if (catalog_may_hold(server, name))
			return true;
	return false;
}

json_object *mcp_tools_known(struct authority *a)
{
	AUTO(mcp_servers) struct mcp_servers all = { 0 };
	mcp_pool_all(a, &all);
	json_object *known = json_object_new_object();
	for (size_t i = 0; i < all.count; i++)
		JSON_MEMBERS (name, tool, all.items[i]->tools)
			if (!json_at(known, name))
				json_set(known, name, json_object_get(tool));
	return known;
}
