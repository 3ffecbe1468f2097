/* Getting Zuno's private directories ready to be mounted, and mounted on. */
#pragma once

#include "broker/base/plan.h"
#include "common/err.h"

/* Makes the private layer of each cache, if it is missing, and notes its inode in the plan. A
 * sandbox that was built on a layer which has since been deleted thus has another plan. */
bool private_dirs_make_layers(struct plan *plan, struct err *e);
/* Commands write to these directories. So whatever stands where the plan needs a directory or a
 * mount point is removed, unless it is of the right type. */
bool private_dirs_prepare(const struct plan *plan, struct err *e);
