/* The built-in agents, and the built-in tools as an agent's contract sees them. */
#pragma once

#include "common/scope.h"

/* Each built-in tool is in one group. */
enum {
	TOOLS_LOOK = 1 << 0, /* change nothing, or nothing that the sandbox mode does not allow */
	TOOLS_EDIT = 1 << 1,
	TOOLS_DELEGATE = 1 << 2,
	TOOLS_QUESTION = 1 << 3,
	TOOLS_REPORT = 1 << 4,
	TOOLS_GOAL = 1 << 5,
	TOOLS_RUNTIME = 1 << 6, /* every other name, such as an MCP server's tools */

	TOOLS_WORKER = TOOLS_LOOK | TOOLS_EDIT | TOOLS_REPORT | TOOLS_RUNTIME,
};

struct builtin_agent {
	const char *name, *description, *prompt;
	unsigned tools;
	bool read_only, delegate;
};

struct builtin_tool {
	const char *name;
	unsigned group;
	const char *permission; /* where that is not its name */
	const char *comes_with; /* the tool that alone decides whether an agent has this one */
};

/* Each ends with a zeroed row. */
extern const struct builtin_agent builtin_agents[];
extern const struct builtin_tool builtin_tools[];

/* NULL for any other name. */
const struct builtin_agent *builtin_agent(const char *name);
const struct builtin_tool *builtin_tool(const char *name);
/* The permission key that governs a tool. */
const char *tool_permission(const char *tool);
