/* `shell` as `zuno exec` calls it: an argv, run with no shell, whose streams go to the client. */
#pragma once

#include "daemon/tools/shell.h"

/* The call's attachment. The input's `command` must be argv as exec_command_line spells it. */
struct exec {
	struct strv argv;
	uint32_t stdio, rows, columns;
	void (*on_started)(struct exec *x, int fds[STREAM_COUNT]); /* as in launch_ops */
	void (*on_note)(struct exec *x, const char *note);
	struct process *process; /* while it runs */
	struct command_end end;
	bool warned;
};

extern const struct tool tool_exec;

/* The line that the gate judges. The caller frees it. */
char *exec_command_line(const struct strv *argv);
