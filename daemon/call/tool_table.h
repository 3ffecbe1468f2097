/* The table of tools, and what follows from its rows. */
#pragma once

#include "daemon/call/tool.h"

/* At start-up: adds the tools of a NULL-terminated list. */
void tools_register(const struct tool *const *list);
/* NULL if there is no such tool. */
const struct tool *tool_find(const char *name);
/* The tools to offer a model, as [{name, description, parameters}]. The caller owns the result. */
json_object *tools_offered(struct authority *a, bool has_skills);
/* Holds arguments against a tool's parameters. Null ones are removed, and unknown ones ignored. */
bool tool_check_input(const struct tool *t, json_object *input, struct err *e);
