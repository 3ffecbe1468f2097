/* The built-in agents, and the built-in tools as an agent's contract sees them. */
#include "daemon/config/agents.h"

const struct builtin_agent builtin_agents[] = {
	{
		.name = "build",
		.description = "Everyday work: reads, edits, runs and checks.",
		.prompt =
			"Carry the request through to a working result. Read the code that you will "
			"change, follow its conventions, and run the checks that cover it.",
		.tools = TOOLS_WORKER | TOOLS_GOAL,
	},
	{
		.name = "plan",
		.description = "Investigates and proposes a plan; changes nothing.",
		.prompt =
			"Produce a plan and change nothing. Study the code first, and use `question` "
			"only for choices that it cannot settle. Give the steps in order, with the "
			"files that each touches, the risks, and how to verify the result.",
		.tools = TOOLS_LOOK | TOOLS_QUESTION,
		.read_only = true,
	},
	{
		.name = "review",
		.description = "Reviews code or a change for defects; changes nothing.",
		.prompt =
			"Review and change nothing. Look for wrong behaviour, lost data, security "
			"holes and missing tests, and confirm each against the code. Report the "
			"worst first, with file, line and the case that fails. If you find nothing, "
			"say so.",
		.tools = TOOLS_LOOK | TOOLS_REPORT,
		.read_only = true,
		.delegate = true,
	},
	{
		.name = "orchestrator",
		.description = "Splits large work among other agents and checks their results.",
		.prompt =
			"Split the work into independent parts and hand each to an agent with "
			"`task`. An agent sees only your brief, so give it the goal, the context and "
			"what counts as done. Never let two edit one file at once. Do small things "
			"yourself, and verify the whole before you report.",
		.tools = TOOLS_WORKER | TOOLS_GOAL | TOOLS_DELEGATE,
	},
	{
		.name = "deep",
		.description = "Hard problems that need long, careful work.",
		.prompt = "Work until the problem is solved at its root. Reproduce it, test each "
			  "hypothesis against evidence, and keep track with `todo`. Check the edge "
			  "cases, and say what you could not verify.",
		.tools = TOOLS_WORKER | TOOLS_GOAL,
		.delegate = true,
	},
	{
		.name = "general",
		.description = "One self-contained task of any kind.",
		.prompt = "Do the whole task and nothing beyond it. End with a short report that "
			  "stands alone: what you found or changed, and how you checked it.",
		.tools = TOOLS_WORKER,
		.delegate = true,
	},
	{
		.name = "fixer",
		.description = "A small, well-defined fix.",
		.prompt = "Make the smallest change that removes the cause of the problem. See it "
			  "fail before and pass after. Never weaken a test to make it pass.",
		.tools = TOOLS_WORKER,
		.delegate = true,
	},
	{
		.name = "explorer",
		.description = "Finds things in the code and explains them; changes nothing.",
		.prompt =
			"Answer from the code and change nothing. Search broadly, then read only "
			"what matters. Cite files and lines, and keep what you saw apart from what "
			"you infer.",
		.tools = TOOLS_LOOK,
		.read_only = true,
		.delegate = true,
	},
	{ 0 },
};

const struct builtin_tool builtin_tools[] = {
	{ .name = "shell", .group = TOOLS_LOOK },
	{ .name = "bg", .group = TOOLS_LOOK, .comes_with = "shell" },
	{ .name = "read", .group = TOOLS_LOOK },
	{ .name = "write", .group = TOOLS_EDIT, .permission = "edit" },
	{ .name = "edit", .group = TOOLS_EDIT },
	{ .name = "apply_patch", .group = TOOLS_EDIT, .permission = "edit" },
	{ .name = "grep", .group = TOOLS_LOOK },
	{ .name = "glob", .group = TOOLS_LOOK },
	{ .name = "list", .group = TOOLS_LOOK },
	{ .name = "lsp", .group = TOOLS_LOOK },
	{ .name = "task", .group = TOOLS_DELEGATE },
	{ .name = "job", .group = TOOLS_DELEGATE, .comes_with = "task" },
	{ .name = "report_write", .group = TOOLS_REPORT },
	{ .name = "question", .group = TOOLS_QUESTION },
	{ .name = "todo", .group = TOOLS_LOOK },
	{ .name = "goal", .group = TOOLS_GOAL },
	{ .name = "webfetch", .group = TOOLS_LOOK },
	{ .name = "skill", .group = TOOLS_LOOK },
	{ .name = "list_mcp_resources", .group = TOOLS_RUNTIME, .permission = "read" },
	{ .name = "list_mcp_resource_templates", .group = TOOLS_RUNTIME, .permission = "read" },
	{ .name = "read_mcp_resource", .group = TOOLS_RUNTIME, .permission = "read" },
	{ 0 },
};

const struct builtin_agent *builtin_agent(const char *name)
{
	for (const struct builtin_agent *a = builtin_agents; a->name; a++)
		if (str_eq(a->name, name))
			return a;
	return NULL;
}

const struct builtin_tool *builtin_tool(const char *name)
{
	for (const struct builtin_tool *t = builtin_tools; t->name; t++)
		if (str_eq(t->name, name))
			return t;
	return NULL;
}

const char *tool_permission(const char *tool)
{
	const struct builtin_tool *t = builtin_tool(tool);
	return t && t->permission ? t->permission : tool;
}
