/* A command that nobody attends, whose output the daemon captures. */
#pragma once

#include "daemon/process/command_end.h"
#include "daemon/process/launch.h"
#include "daemon/process/output_spool.h"

struct command {
	struct spool spool;
	struct command_end end;
};

struct command_request {
	struct authority *authority;
	const struct verdict *admitted;
	/* Without STDIO_MERGED it is a program whose stdout is its answer. Any exit status but 0 is
	 * then a failure, and the end of its stderr becomes a note. */
	const struct launch *launch;
	struct id session, task; /* under which the output is shown and saved */
	/* Fires each time that watchers have been shown the newest output. */
	void (*on_preview)(struct authority *a);
};

/* Fires once, when every process is dead and all output is in. */
typedef void command_end_fn(void *data, struct command *command);

/* No callback fires before this returns, and none at all if it fails with NULL. */
struct command *command_start(const struct command_request *r, command_end_fn *on_end, void *data,
			      struct err *e);
/* Harmless once it has ended. */
void command_kill(struct command *command);
/* After its end: adds a note if the output shows that it failed at a boundary of the sandbox. */
void command_explain(struct command *command, const struct secrets *secrets);
/* Only after its end. */
void command_close(struct command *command);
