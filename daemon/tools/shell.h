/* What the two faces of `shell` share: a model's command line, and the argv of `zuno exec`. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/process/launch.h"

extern const struct param shell_params[];

/* Judges the call's `command`, as bash or as a syntax that the gate cannot read. */
bool shell_judge(struct call *c, bool foreign_syntax, struct err *e);
/* Completes the launch of an admitted call. It borrows *directory, which the caller frees. */
void shell_place(struct call *c, struct launch *l, char **directory);
