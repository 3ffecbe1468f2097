/* Closing what a crash or a failed commit has left open: turns, calls, requests and undelivered
 * messages of sessions that are no longer at work. Nothing resumes by itself. */
#pragma once

#include "common/err.h"

/* After store_open: closes an earlier daemon's. From then on, those of a failed commit are closed
 * as soon as the store takes writes again. */
void leftovers_watch(void);
/* Closes one session's now, if it has any and is not at work. */
bool leftovers_close(const char *session, struct err *e);
