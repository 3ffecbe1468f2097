/* Landlock, which guards what read-only mounts do not: FIFOs, later mounts and Unix sockets. */
#pragma once

#include "broker/base/plan.h"
#include "common/err.h"

/* Whether this kernel can limit writes, and still let files move between directories. */
bool landlock_limits_writes(void);
/* Whether it can also keep a sandbox from the Unix sockets outside it. */
bool landlock_isolates_sockets(void);
/* From inside the sandbox: allows this process and its descendants to write only where the plan
 * does. Does nothing on a kernel that cannot. */
bool landlock_restrict(const struct plan *plan, struct err *e);
