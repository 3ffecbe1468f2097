/* Which live process of the host a server's lock file belongs to. */
#pragma once

#include "common/scope.h"

#include <sys/types.h>

struct lock_holder {
	pid_t pid; /* as the host counts; 0 if the lock is stale, or a confined command's */
	char name[16];
};

/* For a file whose first line is a pid. An answer is remembered while the file and the process are
 * the same. */
struct lock_holder lock_holder_by_pid(const char *path);
/* For a file that its server locks with fcntl. */
struct lock_holder lock_holder_by_kernel(const char *path);
