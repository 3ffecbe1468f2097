/* The broker's own child processes. */
#pragma once

#include "broker/base/setup.h"

#include <sys/queue.h>

/* Zeroed is no process. */
struct child {
	pid_t pid; /* 0 once it has been reaped */
	LIST_ENTRY(child) link;
};

/* What a child executes. A descriptor of -1 is /dev/null. */
struct child_spec {
	const char *launcher;	      /* NULL to run this program directly */
	char *const *options;	      /* the launcher's */
	const char *role;	      /* this program's argument; NULL to run only the launcher */
	int output, channel, control; /* become 1 and 2, INIT_CHANNEL_FD and INIT_CONTROL_FD */
	struct strv texts;	      /* the content of the files that follow from INIT_FDS on */
};

/* Makes this process a subreaper that ends any orphan it inherits. */
bool child_init(struct err *e);
/* Where this program was when it started, or NULL. */
const char *child_program_path(void);
/* Like fork, with a message on failure. Of the broker's descriptors the child keeps only the
 * standard ones and those listed, so that it holds no other command's stream open if it stalls. */
pid_t child_fork(struct child *c, const int *keep, size_t keep_count, struct err *e);
/* For a child. The program gets a session of its own, no environment, and the limits that the
 * broker began with. If it cannot start, the reason goes to `output`. */
_Noreturn void child_exec(const struct child_spec *spec);
/* Kills it, if it has not ended, and lets go of c. */
void child_end(struct child *c);
/* Lets go of a child that is about to end by itself. */
void child_forget(struct child *c);

/* These two block, so they are never for the loop. The first runs a program to its end, for a few
 * seconds at most, collects all that it prints, and is true if it exited with status 0. */
bool child_run(struct child_spec spec, struct buf *output);
/* Calls `work` in a short-lived copy of this process, and waits for that. On failure it leaves the
 * errno that `work` left, or EINTR if the copy was killed. */
bool child_call(bool (*work)(const void *data), const void *data);
