/* A command that its call waits for, and whose output and end are the call's result. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/process/launch.h"

/* A tool's `run`, which uses c->state. The launch and `input` are as in a command_request. */
void foreground_run(struct call *c, const struct launch *l, const char *input);
/* That tool's `cancel`. */
void foreground_cancel(struct call *c);
