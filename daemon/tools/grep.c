/* The `grep` tool: finds lines by a regular expression. */
#include "daemon/call/search.h"

static bool plan(struct call *c, struct err *e)
{
	return search_plan(c,
			   &(struct search_request){ .path = json_str(c->input, "path"),
						     .glob = json_str(c->input, "include"),
						     .pattern = json_str(c->input, "pattern") },
			   e);
}

static const struct param params[] = {
	{ "pattern", PARAM_STRING, true, .description = "A regular expression, as ripgrep takes" },
	{ "path", PARAM_STRING, .description = "A directory or a file; by default, the workspace" },
	{ "include", PARAM_STRING, .description = "Only files that match, such as *.{c,h}" },
	{ 0 },
};

const struct tool tool_grep = {
	.name = "grep",
	.permission = "grep",
	.description =
		"Search the content of files that Git does not ignore. Gives PATH:LINE:TEXT.",
	.params = params,
	.reads_only = true,
	.plan = plan,
	SEARCH_HOOKS,
};
