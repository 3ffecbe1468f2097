/* Adding to the result of a change to files the errors and warnings that it brought. */
#pragma once

#include "daemon/call/file_changes.h"

struct diagnostics;

/* For a set that has been committed. NULL if there is nothing to wait for. Otherwise the call is
 * completed, later and within a bounded time, whatever the servers do. */
struct diagnostics *diagnostics_start(const struct changes *set);
/* Stops waiting. Accepts NULL. */
void diagnostics_close(struct diagnostics *d);
