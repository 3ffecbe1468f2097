/* The mount table of this process's namespace. */
#pragma once

#include "common/scope.h"

#include <sys/types.h>

/* A descriptor that polls POLLPRI once for each change, or -1. */
int mounts_open(void);
/* A number that differs from the last one if anything was mounted or unmounted in between. */
unsigned mounts_generation(void);
/* Whether something mounted outside the namespace could still appear in it. */
bool mounts_may_arrive(void);
/* The device number of a mount's filesystem, which on Btrfs and overlays is not the one that stat
 * gives. *out is untouched if the mount is unknown. */
void mounts_find_device(uint64_t mount_id, dev_t *out);
