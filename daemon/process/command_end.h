/* How a command ended, in the terms in which a user or a model is told. */
#pragma once

#include "common/buf.h"
#include "proto/broker.h"

/* Starts zeroed. */
struct command_end {
	int exit;	   /* with the codes of `zuno exec` */
	bool failed;	   /* it was not run or was cut short, which no exit status of its own is */
	bool lost;	   /* nobody knows whether it ran */
	char *error;	   /* why it failed or was lost */
	struct strv notes; /* what the sandbox refused it, and the like */
};

void command_end_set(struct command_end *end, const struct outcome *o, uint64_t timeout_ms);
/* False, and the note is dropped, once there are too many. */
bool command_end_note(struct command_end *end, const char *note);
/* Appends what a model should know of it: nothing after a plain success. */
void command_end_describe(const struct command_end *end, struct buf *out);
