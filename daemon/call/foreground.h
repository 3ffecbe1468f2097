/* A command that its call waits for, and whose output and end are the call's result. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/process/launch.h"

/* A tool's `run`, which uses c->state. The launch is as in a command_request. */
void foreground_run(struct call *c, const struct launch *l);
/* That tool's `cancel`. */
void foreground_cancel(struct call *c);
