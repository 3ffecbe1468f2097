/* Reaching the daemon of a data directory, and starting it on demand. Everything here blocks.
 *
 * A request was not acted on, and is safe to repeat on a new connection, if it is answered 409
 * `daemon_replaced`, or meets EPIPE or ECONNRESET before the first byte of an answer. */
#pragma once

#include "common/dirs.h"
#include "common/err.h"

#define IDENTITY_HEADER "Zuno-Identity"
/* From a client that will run commands: its limits, as common/rlimits.h spells them. */
#define LIMITS_HEADER "Zuno-Limits"

/* In the data directory. The socket there leads to the same daemon as the one that the lock names,
 * and still does when a logout has removed the runtime directory. */
#define DAEMON_LOG "daemon.log"
#define DAEMON_SOCKET "run/zunod.sock"

/* What `zunod --on-demand` inherits: a pipe, to which it writes LAUNCH_READY or else why it
 * failed, and the lock file, with the turn to start already taken. */
enum { LAUNCH_REPORT_FD = 3, LAUNCH_LOCK_FD };
#define LAUNCH_READY "ready"

/* The name in the runtime directory that leads to this data directory's daemon, since several may
 * share it. The caller frees it. */
char *launch_runtime_socket(const struct dirs *d);
/* A blocking socket to this user's daemon, or -1. If none runs, that is ERR_NOT_FOUND. */
int launch_find(const struct dirs *d, struct err *e);
/* The same, but starts one if none runs. Only the names of Zuno's directories pass from env. */
int launch_connect(const struct strv *env, struct err *e);
/* After a daemon has agreed to stop: returns once it and its broker are gone. */
bool launch_wait_gone(const struct dirs *d, struct err *e);

/* The value of IDENTITY_HEADER for this process. It has three words: the build; the PID and
 * network namespaces; the user and mount namespaces with the groups. */
const char *launch_identity(void);
