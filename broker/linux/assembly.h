/* Making a plan's mounts by handles, for bubblewrap to take as one tree.
 *
 * Bubblewrap finds each source and mount point by name, and before 0.12 it creates a mount point
 * wherever a link leads, on the host too. A running command may be rearranging those directories,
 * so bubblewrap is given no name that a command can change. */
#pragma once

#include "broker/base/plan.h"
#include "common/err.h"

/* The tree is put together over a directory that no sandbox shows. */
#define ASSEMBLY_PLACE "/dev/pts"
#define ASSEMBLY_ROOT ASSEMBLY_PLACE "/root"

/* Both are for a child of the broker that has mounts of its own, and the first tells whether this
 * host allows what the second does. */
bool assembly_try(void);
/* Leaves /proc and /dev itself to bubblewrap. */
bool assembly_build(const struct plan *plan, uint64_t scratch_bytes, struct err *e);
