/* Starting one of Zuno's own programs with nothing of its parent's. */
#pragma once

#include "common/scope.h"

#define SYSTEM_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

/* Starts argv[0] in a new session, in `/`, with default signals, and with fds as its only
 * descriptors, numbered from 0. Returns 0 or an errno value. pid may be NULL. */
int spawn_apart(char *const *argv, char *const *env, const int *fds, int fd_count, pid_t *pid);
/* Opens /dev/null, with these flags, on each standard descriptor that is closed: its number would
 * otherwise go to the next socket. */
bool fill_standard_fds(int flags);
