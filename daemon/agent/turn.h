/* One turn: asking the model and running its calls until it has answered. */
#pragma once

#include "daemon/agent/session.h"

struct turn;

/* p is borrowed until on_end, which fires once, after the turn is freed, and never inside any of
 * the functions below. */
struct turn *turn_start(const struct prompt *p, void (*on_end)(void *data), void *data);
void turn_interrupt(struct turn *t);
/* Something has arrived for a turn that may be waiting on its subagents. */
void turn_wake(struct turn *t);
/* The session's model or, unless it is NULL, its agent has changed. */
void turn_reconfigure(struct turn *t, const char *agent);

/* Inside a transaction: the turn.finished event. failure may be NULL. */
void turn_record_end(const char *session, const char *prompt, const char *status,
		     const struct err *failure);
/* Puts a warning on the transcript. */
void turn_warn(const char *session, const char *message);
/* Fails with the resolver's refusal if the agent has a shell that cannot be provided. */
bool turn_possible(const struct authority *a, struct err *e);
