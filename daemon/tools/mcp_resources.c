/* The three tools for the resources of MCP servers, all under the `read` permission. */
#include "common/file.h"
#include "common/mem.h"
#include "common/net/url.h"
#include "daemon/call/mcp_tools.h"
#include "daemon/mcp/content.h"

/* A call's request to one server. */
struct part {
	struct call *call;
	struct mcp_server *server;
	struct mcp_request *request; /* NULL once it has ended */
	struct buf text;
	bool failed;
};

struct resource_call {
	struct strv servers;
	struct part *parts;
	size_t open;
};

static bool is_configured(const struct authority *a)
{
	AUTO(json) json_object *entries = mcp_entries(a);
	return json_first_member(entries);
}

/* A resource that is a file of this machine's comes under the rules for that file too. */
static void judge_file(struct call *c, const char *uri)
{
	AUTO(url) CURLU *url = curl_url();
	char *path = NULL;
	if (strncasecmp(uri, "file:", strlen("file:")) == 0 &&
	    curl_url_set(url, CURLUPART_URL, uri, CURLU_ALLOW_SPACE) == CURLUE_OK &&
	    curl_url_get(url, CURLUPART_PATH, &path, CURLU_URLDECODE) == CURLUE_OK) {
		AUTO(mem) char *real = file_real_path(path);
		gate_judge_file(&c->authority->gate, "read", path, real, false, false, &c->verdict);
	}
	curl_free(path);
}

static bool choose_servers(struct call *c, struct strv *chosen, struct err *e)
{
	const char *wanted = json_str(c->input, "server");
	AUTO(json) json_object *entries = mcp_entries(c->authority);
	AUTO(strv) struct strv names = { 0 };
	JSON_MEMBERS (name, entry, entries) {
		strv_add(&names, name);
		if (!wanted || str_eq(name, wanted))
			strv_add(chosen, name);
	}
	AUTO(mem) char *known = strv_join(&names, ", ");
	return chosen->count || fail(e, ERR_NOT_FOUND, 0, "no such MCP server; the servers are: %s",
				     *known ? known : "none");
}

static bool resources_plan(struct call *c, const char *uri, struct err *e)
{
	struct resource_call *q = c->state = NEW(struct resource_call);
	if (!choose_servers(c, &q->servers, e))
		return false;
	STRV_EACH (server, &q->servers) {
		AUTO(mem) char *resource = xformat("mcp:%s:%s", server, uri);
		call_judge(c, resource, false);
	}
	judge_file(c, uri);
	return true;
}

static bool list_plan(struct call *c, struct err *e)
{
	c->title = xstrdup(json_str(c->input, "server") ?: "all MCP servers");
	return resources_plan(c, "*", e);
}

static bool read_plan(struct call *c, struct err *e)
{
	return resources_plan(c, json_str(c->input, "uri"), e);
}

/* The call fails only if no server could answer. */
static void part_end(struct part *p, const char *problem)
{
	struct call *c = p->call;
	struct resource_call *q = c->state;
	p->request = NULL;
	if (problem && q->servers.count == 1) {
		mcp_call_fail(c, p->server->name, problem);
		return;
	}
	if ((p->failed = problem))
		buf_printf(&p->text, "[MCP server %s: %s]\n", p->server->name, problem);
	if (--q->open)
		return;
	bool answered = false;
	for (p = q->parts; p < q->parts + q->servers.count; p++) {
		buf_add(&c->output, buf_str(&p->text), p->text.size);
		answered |= !p->failed;
	}
	if (answered)
		call_complete(c);
	else
		call_fail(c, &(struct err){ .kind = ERR_IO, .msg = "no MCP server answered" });
}

static void part_on_list(void *data, json_object *items, const char *problem)
{
	struct part *p = data;
	if (p->server->state == MCP_CONNECTED && !p->server->has_resources)
		problem = NULL;
	if (!problem)
		buf_printf(&p->text, "Server %s has %zu:\n", p->server->name, json_count(items));
	JSON_EACH (item, items) {
		AUTO(json)
		json_object *shown = json_strings(
			"uri", json_str(item, "uri"), "uriTemplate", json_str(item, "uriTemplate"),
			"name", json_str(item, "name"), "mimeType", json_str(item, "mimeType"),
			"description", json_str(item, "description"));
		buf_printf(&p->text, "%s\n", json_text(shown, NULL));
	}
	part_end(p, problem);
}

static void part_on_contents(void *data, json_object *result, const char *problem)
{
	struct part *p = data;
	mcp_content_add(result, &p->text, &p->call->images);
	part_end(p, problem);
}

static void part_on_started(void *data, UNUSED json_object *nothing, UNUSED const char *problem)
{
	struct part *p = data;
	p->request = NULL;
	if (!--((struct resource_call *)p->call->state)->open)
		call_resume(p->call);
}

/* A server that has failed gets one new start for each call. */
static bool resources_wait(struct call *c)
{
	struct resource_call *q = c->state;
	AUTO(json) json_object *entries = mcp_entries(c->authority);
	struct part *p = q->parts = xalloc(q->servers.count * sizeof(*q->parts));
	STRV_EACH (name, &q->servers) {
		p->call = c;
		p->server = mcp_pool_get(c->authority, name, json_at(entries, name));
		if (!c->waited)
			mcp_server_revive(p->server);
		if (p->server->state == MCP_STARTING) {
			p->request = mcp_server_ask(
				p->server,
				&(struct mcp_query){ .on_done = part_on_started, .data = p });
			q->open++;
		}
		p++;
	}
	return q->open;
}

/* The end of the last part ends the call. */
static void inquire(struct call *c, struct mcp_query query)
{
	struct resource_call *q = c->state;
	struct part *p = q->parts;
	for (size_t left = q->open = q->servers.count; left; left--, p++) {
		query.data = p;
		if (p->server->state == MCP_FAILED)
			part_end(p, p->server->error);
		else
			p->request = mcp_server_ask(p->server, &query);
	}
}

static void list_run(struct call *c)
{
	inquire(c, (struct mcp_query){ "resources/list", .items = "resources",
				       .on_done = part_on_list });
}

static void templates_run(struct call *c)
{
	inquire(c, (struct mcp_query){ "resources/templates/list", .items = "resourceTemplates",
				       .on_done = part_on_list });
}

static void read_run(struct call *c)
{
	AUTO(json) json_object *params = json_strings("uri", json_str(c->input, "uri"));
	inquire(c, (struct mcp_query){ "resources/read", params, .on_done = part_on_contents });
}

static void resources_release(void *state)
{
	AUTO(mem) struct resource_call *q = state;
	for (size_t i = 0; q->parts && i < q->servers.count; i++) {
		mcp_request_cancel(q->parts[i].request);
		drop_buf(&q->parts[i].text);
	}
	free(q->parts);
	drop_strv(&q->servers);
}

static const struct param list_params[] = {
	{ .name = "server", .description = "One server's name; all by default." },
	{ 0 },
};

#define RESOURCE_TOOL                                                                              \
	.permission = "read", .reads_only = true, .available = is_configured,                      \
	.waits = resources_wait, .cancel = call_fail_interrupted, .release = resources_release

const struct tool tool_list_mcp_resources = {
	.name = "list_mcp_resources",
	.description = "List the resources of MCP servers, such as documents and schemas.",
	.params = list_params,
	.plan = list_plan,
	.run = list_run,
	RESOURCE_TOOL,
};

const struct tool tool_list_mcp_resource_templates = {
	.name = "list_mcp_resource_templates",
	.description = "List the URI templates by which MCP servers offer more resources.",
	.params = list_params,
	.plan = list_plan,
	.run = templates_run,
	RESOURCE_TOOL,
};

const struct tool tool_read_mcp_resource = {
	.name = "read_mcp_resource",
	.description = "Read one resource of an MCP server.",
	.params =
		(const struct param[]){
			{ .name = "server", .required = true },
			{ .name = "uri", .required = true },
			{ 0 },
		},
	.plan = read_plan,
	.run = read_run,
	RESOURCE_TOOL,
};
