/* Giving up what the daemon never needs. This is its only code that is particular to Linux. */
#pragma once

#include "common/err.h"

/* Keeps the user's other processes out of our memory, which holds API keys. */
void seal_memory(void);
/* Drops every capability, and forbids new processes and namespaces, for good. Threads stay
 * allowed, but none may exist yet. */
bool seal_process(struct err *e);
