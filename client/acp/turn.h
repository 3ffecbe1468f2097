/* A `session/prompt` request, from its start to its answer. */
#pragma once

#include "client/acp/session.h"

/* Answers the request when the turn has ended. */
bool turn_start(struct session *s, json_object *id, json_object *blocks, struct err *e);
/* Ends the session's turns, each of which is answered `cancelled`: with `now`, before this returns,
 * and otherwise after its last updates. */
void turns_cancel(struct session *s, bool now);
/* The same for the turn of one request, after its last updates. */
void turn_cancel(struct task *t);
