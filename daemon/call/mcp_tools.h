/* The tools of MCP servers, which are known only at run time. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/mcp/pool.h"

/* Fills *out, which borrows name, if a configured server could have a tool of that name. Whether
 * it does shows when the call is planned or, if the server is still starting, when it is run. */
bool mcp_tool_define(const struct authority *a, const char *name, struct tool *out);
/* The known tools by runtime name, as catalog.h has them. The caller owns the result. */
json_object *mcp_tools_known(struct authority *a);

/* Ends a call with what went wrong at a server. */
void mcp_call_fail(struct call *c, const char *server, const char *problem);
