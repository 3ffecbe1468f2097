/* The directories in which servers of the host keep their data. A command cannot see such a
 * process, would take its lock for stale, and start a second server on the same files. */
#pragma once

#include "common/strv.h"

/* Whether a file of this name may be a server's lock. */
bool servers_may_lock_with(const char *name);
/* Appends such files from the data directories that processes work in, for roots that are too
 * large to be watched. */
void servers_find_locks(const struct strv *roots, struct strv *out);
/* If a live process of the host holds the lock, appends what must be left alone to `places`, and
 * returns why, as a clause to follow a path there. The caller frees it. Otherwise NULL. */
char *servers_judge_lock(const char *path, const struct strv *roots, struct strv *places);
