/* Adding to the result of a change to files the errors and warnings that it brought. */
#pragma once

#include "daemon/files/change_set.h"

struct diagnostics;

/* For a set that has been committed. NULL if there is nothing to wait for. Otherwise `done` fires
 * once, later and within a bounded time, whatever the servers do. */
struct diagnostics *diagnostics_start(const struct change_set *set, void (*done)(void *data),
				      void *data);
/* Stops waiting. Accepts NULL. */
void diagnostics_close(struct diagnostics *d);
