/* The tools by which an agent hands work to a subagent, and waits for it. */
#pragma once

#include "daemon/call/tool.h"

extern const struct tool tool_task, tool_job;
