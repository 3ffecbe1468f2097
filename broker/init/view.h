/* Checking, from inside, that a sandbox's mounts are the planned ones. */
#pragma once

#include "broker/base/plan.h"
#include "common/err.h"

/* Bubblewrap mounts by name, and names can change between the plan and the mount. On success each
 * mount's `object` becomes what is now at its target. */
bool view_verify(struct plan *plan, struct err *e);
/* After view_verify: whether each mount is still in its place. The kernel detaches one when the
 * host replaces or removes the file beneath it. */
bool view_is_intact(const struct plan *plan, struct err *e);
