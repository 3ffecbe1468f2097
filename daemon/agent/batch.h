/* Running the calls of one reply. Those that only read run side by side, as do subagents; the
 * others run alone and in order. Results enter the history in the order of the calls. */
#pragma once

#include "daemon/agent/history.h"
#include "daemon/agent/session.h"

/* What a turn's batches have in common. */
struct caller {
	const struct prompt *prompt;
	struct history *history;
	char *agent;
	char *failing;	   /* the call that failed last, with its output... */
	unsigned failures; /* ...and how many times in a row */
};

void drop_caller(struct caller *c);

struct batch;

/* NULL if the message makes no calls. `done` fires once, after the batch is freed, with NULL or
 * a reason to end the turn, and never inside batch_start or batch_cancel. */
struct batch *batch_start(struct caller *c, json_object *message,
			  void (*done)(void *data, const struct err *failure), void *data);
void batch_cancel(struct batch *b);
