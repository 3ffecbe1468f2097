/* Directories that are not worth a checkpoint: those that a tool can make again, and those with too
 * many files. */
#pragma once

#include "common/strv.h"

/* For an ignored directory: whether its own name, or one of the sorted names in it, shows it to
 * hold dependencies, build output or a cache. */
bool bulk_is_rebuildable_name(const char *name);
bool bulk_has_rebuildable_marker(const struct strv *names);
/* The entries at and below a name, less those of rebuildable directories and of Git. The count
 * stops once it is past `limit`. Blocks. */
size_t bulk_count(int directory, const char *name, size_t limit);
