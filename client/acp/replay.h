/* Showing an editor the history of a session that it loads. */
#pragma once

#include "client/acp/session.h"

/* Blocks, also for the editor to keep up. */
bool replay_history(struct session *s, struct err *e);
