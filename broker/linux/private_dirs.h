/* Getting Zuno's private directories ready to be mounted, and mounted on. */
#pragma once

#include "broker/base/plan.h"
#include "common/err.h"

/* Commands write to these directories. So whatever stands where the plan needs a directory or a
 * mount point is removed, unless it is of the right type. */
bool private_dirs_prepare(const struct plan *plan, struct err *e);
