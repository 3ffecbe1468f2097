/* One command, from its request to its outcome. */
#pragma once

#include "proto/broker.h"
#include "proto/channel.h"

struct job;

struct job_ops {
	/* BROKER_STARTED or BROKER_NOTE. The callee takes the descriptors. */
	void (*on_frame)(void *data, struct frame *f);
	/* Once, and the owner must then close the job. */
	void (*on_end)(void *data, const struct outcome *o);
};

/* Takes the content of c. With `recurs`, a sandbox is built for the next command like it. No
 * callback fires before this returns. On NULL nothing ran. */
struct job *job_start(struct prepared_command *c, bool recurs, const struct job_ops *ops,
		      void *data, struct err *e);
void job_signal(struct job *j, int number);
/* Ends the whole tree; on_end follows. */
void job_kill(struct job *j);
/* Ends what is left at once. No callback follows. */
void job_close(struct job *j);
