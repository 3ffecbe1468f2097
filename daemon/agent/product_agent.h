/* Another vendor's agent command as the target of a `task` call. */
#pragma once

#include "daemon/authority/product_agent_verdict.h"
#include "daemon/call/tool.h"

/* For a call whose `agent` product_agent_find knows. */
void product_agent_plan(struct call *c);
/* Is cancelled by foreground_cancel. */
void product_agent_run(struct call *c);
