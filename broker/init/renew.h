/* Giving a copy of a template all that no two commands may share. */
#pragma once

#include "broker/base/setup.h"

/* Like fork, with the child as the first process of new namespaces. */
pid_t renew_fork(const struct setup *s);
/* For that child, given the ids that it had before. Maps those, mounts /proc, /dev/pts and each
 * tmpfs afresh, and forbids user namespaces. The caller must still drop its capabilities. */
bool renew_sandbox(const struct setup *s, uid_t uid, gid_t gid, struct err *e);
