/* What the two faces of `shell` share: a model's command line, and the argv of `zuno exec`. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/process/launch.h"

extern const struct param shell_params[];

/* Judges the call's `command`, as bash or as a syntax that the gate cannot read. */
bool shell_judge(struct call *c, bool foreign_syntax, struct err *e);
/* Starts the admitted call in its directory. As launch_start. */
struct process *shell_launch(struct call *c, const struct launch *l, const struct process_ops *ops,
			     void *data, struct err *e);
/* Puts how a command ended into {exit, error?}, with the exit codes of `zuno exec`. */
enum call_status shell_outcome(const struct outcome *o, uint64_t timeout_ms, json_object *details);
/* Adds what the sandbox refused a running command to details.notes, up to a limit. */
bool shell_note(json_object *details, const char *note);
