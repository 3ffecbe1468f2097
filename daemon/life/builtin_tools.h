/* The tools of daemon/tools/, each of which is defined in the file of its name. */
#pragma once

#include "daemon/call/tool.h"

extern const struct tool tool_shell, tool_bg, tool_read, tool_write, tool_edit, tool_apply_patch,
	tool_list, tool_grep, tool_glob, tool_lsp, tool_report_write, tool_webfetch, tool_todo,
	tool_question, tool_skill, tool_list_mcp_resources, tool_list_mcp_resource_templates,
	tool_read_mcp_resource;

/* Hands them to the call path. Once, at start-up. */
void builtin_tools_register(void);
