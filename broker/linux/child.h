/* The broker's own child processes. */
#pragma once

#include "broker/base/setup.h"

#include <sys/queue.h>

/* Zeroed is no process. */
struct child {
	pid_t pid; /* 0 once it has been reaped */
	LIST_ENTRY(child) link;
};

struct child_spec {
	const char *launcher;	      /* NULL to run this program directly */
	char *const *options;	      /* the launcher's */
	const char *role;	      /* the argument that this program gets */
	int errors, channel, control; /* become 2, INIT_CHANNEL_FD and INIT_CONTROL_FD */
	size_t blanks;		      /* how many files follow from INIT_FDS on... */
	char *const *texts;	      /* ...and what each holds; NULL if all are empty */
	bool one_core; /* it and its descendants keep to the core that the broker is on */
	/* Optional, and called in the child before all else. Leaves errno on failure. */
	bool (*enter)(const void *data);
	const void *data;
};

/* Makes this process a subreaper that ends any orphan it inherits. */
bool child_init(struct err *e);
/* The child has a session of its own, no environment, and the limits that the broker began with.
 * A descriptor of -1 is /dev/null. If it cannot start, it says why on `errors`. */
bool child_start(struct child *c, const struct child_spec *spec, struct err *e);
/* Kills it, if it has not ended, and lets go of c. */
void child_end(struct child *c);
/* Lets go of a child that is about to end by itself. */
void child_forget(struct child *c);
/* Runs a program to its end, for a few seconds at most, and collects all that it prints. Blocks.
 * True if it exited with status 0. */
bool child_run(char *const *argv, struct buf *output);
/* Calls `work` in a short-lived copy of this process, and waits for that. */
bool child_call(bool (*work)(const void *data), const void *data);
