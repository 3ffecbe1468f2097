/* An unattended command, whose output the daemon collects. */
#pragma once

#include "daemon/process/launch.h"
#include "daemon/process/output_spool.h"

/* Readable by the owner until its on_end returns. */
struct command {
	struct spool spool;
	json_object *details; /* {exit, error?, notes?}; a foreground call's own */
	enum call_status status;
};

/* Fires once, when every process is dead and all output is in. */
typedef void command_end_fn(void *data, struct command *command);

/* Starts an admitted `shell` call. A background command may outlive the call. */
struct command *command_start(struct call *c, const struct strv *argv, uint64_t timeout_ms,
			      command_end_fn *on_end, void *data, struct err *e);
/* The same for another admitted call's program, which is given `input` unless that is NULL. Its
 * stdout is the output, and if it fails the end of its stderr is a note. */
struct command *command_start_program(struct call *c, const struct launch *l, const char *input,
				      command_end_fn *on_end, void *data, struct err *e);
void command_kill(struct command *command);
/* Appends what a model should know of how it ended: nothing after a plain success. */
void command_add_ending(const struct command *command, struct buf *out);
/* Gives a call the output and the ending of its command. */
void command_show(const struct command *command, struct call *c);
