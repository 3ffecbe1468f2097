/* The tools of daemon/tools/, in the order in which a model is offered them. */
#include "daemon/life/builtin_tools.h"

#include "daemon/call/tool_table.h"

void builtin_tools_register(void)
{
	tools_register((const struct tool *const[]){
		&tool_shell, &tool_bg, &tool_read, &tool_write, &tool_edit, &tool_apply_patch,
		&tool_list, &tool_grep, &tool_glob, &tool_lsp, &tool_report_write, &tool_webfetch,
		&tool_todo, &tool_question, &tool_skill, &tool_list_mcp_resources,
		&tool_list_mcp_resource_templates, &tool_read_mcp_resource, NULL });
}
