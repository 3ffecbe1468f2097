/* The `glob` tool: finds files by name. */
#include "common/mem.h"
#include "common/path.h"
#include "daemon/call/search.h"

/* In a pattern that leaves the directory, the place to judge is what precedes any wildcard. */
static bool plan(struct call *c, struct err *e)
{
	const char *pattern = json_str(c->input, "pattern"), *path = json_str(c->input, "path");
	const char *slash = memrchr(pattern, '/', strcspn(pattern, "*?[{\\!"));
	bool leaves = *pattern == '/' || str_after(pattern, "~/") || str_after(pattern, "../");
	if (!leaves || !slash)
		return search_plan(c, &(struct search_request){ .path = path, .glob = pattern }, e);
	AUTO(mem) char *head = xstrndup(pattern, slash + 1 - pattern);
	AUTO(mem) char *root = path_join(path && *head != '~' ? path : "", head);
	const char *rest = str_after(slash, "/**/") ? slash + 1 : slash;
	return search_plan(c, &(struct search_request){ .path = root, .glob = rest }, e);
}

static const struct param params[] = {
	{ "pattern", PARAM_STRING, true,
	  .description = "Such as *.md (at any depth) or src/**/*.c" },
	{ "path", PARAM_STRING, .description = "The directory; by default, the workspace" },
	{ 0 },
};

const struct tool tool_glob = {
	.name = "glob",
	.permission = "glob",
	.description = "Find, by name, files that Git does not ignore.",
	.params = params,
	.reads_only = true,
	.plan = plan,
	SEARCH_HOOKS,
};
