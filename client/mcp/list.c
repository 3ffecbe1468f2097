/* `zuno mcp list`: the state and the tools of each configured MCP server. */
#include "client/api.h"
#include "client/invocation.h"
#include "client/say.h"

static void describe(struct buf *out, json_object *server)
{
	size_t tools = json_count(json_at(server, "tools"));
	add_visible(out, "%s (%s): %s", json_str(server, "name") ?: "",
		    json_str(server, "type") ?: "", json_str(server, "status") ?: "");
	if (str_eq(json_str(server, "status"), "connected"))
		buf_printf(out, ", %zu tool%s", tools, tools == 1 ? "" : "s");
	buf_add_char(out, '\n');
	if (json_str(server, "error"))
		add_block(out, "  | ", json_str(server, "error"));
	JSON_EACH (tool, json_at(server, "tools"))
		add_line(out, "  %s", json_object_get_string(tool) ?: "");
}

bool verb_mcp_list(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(json) json_object *body = NULL;
	AUTO(json) json_object *servers = NULL;
	AUTO(api) struct api api = api_for_commands();
	if (!invocation_body(a, &body, e) || !api_call(&api, "POST", "/api/mcp", body, &servers, e))
		return false;
	if (args_want_json(a))
		return print_json(servers, e);
	AUTO(buf) struct buf out = { 0 };
	JSON_EACH (server, servers)
		describe(&out, server);
	if (!json_count(servers))
		buf_add_str(&out, "No MCP server is configured. Add one under `mcp` in zuno.json; "
				  "a project's needs `zuno trust`.\n");
	return print_buf(&out, e);
}
