/* One command, from its request to its outcome. */
#pragma once

#include "proto/broker.h"
#include "proto/channel.h"

struct execution;

struct execution_ops {
	/* BROKER_STARTED or BROKER_NOTE. The callee takes the descriptors. */
	void (*on_frame)(void *data, struct frame *f);
	/* Once, and the owner must then close the execution. */
	void (*on_end)(void *data, const struct outcome *o);
};

/* Takes the content of c. With `recurs`, a sandbox is built for the next command like it. No
 * callback fires before this returns, and a refusal comes as on_end. */
struct execution *execution_start(struct prepared_command *c, bool recurs,
				  const struct execution_ops *ops, void *data);
void execution_signal(struct execution *x, int number);
/* Ends the whole tree; on_end follows. */
void execution_kill(struct execution *x);
/* Ends what is left at once. No callback follows. */
void execution_close(struct execution *x);
