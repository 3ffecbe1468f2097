/* How much memory a command takes, in its processes and outside them. */
#pragma once

#include "broker/base/plan.h"

/* From inside the sandbox: whether that is more than max_bytes. Pages that processes share count
 * once, and those that a file on a disk backs not at all. */
bool memory_exceeds(const struct plan *plan, uint64_t max_bytes);
