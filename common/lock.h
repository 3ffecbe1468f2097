/* The lock by which one daemon owns a data directory. Its content is the daemon's socket.
 *
 * Whoever may start a daemon first takes the turn, which is given back only when that daemon
 * listens. So the holder of the turn sees a daemon that serves, or none, and never has to poll. */
#pragma once

#include "common/err.h"

#define DAEMON_LOCK "daemon.lock"

/* Blocks until it has the turn, and until a daemon that is leaving has gone. Returns the lock
 * file, or -1; without `create`, a missing one is ERR_NOT_FOUND. Closing it gives all back. */
int lock_take_turn(const char *data_dir, bool create, struct err *e);
/* With the turn: whether another process is the daemon. */
bool lock_is_served(int lock);
/* The socket that was last recorded, or NULL. The caller frees it. */
char *lock_read_socket(const char *data_dir);

/* The daemon's steps, in order. It owns the directory until it exits. */
bool lock_own(int lock, struct err *e);
/* Records the socket and gives back the turn. */
void lock_announce(int lock, const char *socket);
/* From here on, a client that cannot connect waits for this process to exit. */
void lock_resign(int lock);
