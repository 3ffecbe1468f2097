/* The daemon's hold on its data directory: the lock, and the Unix sockets that lead to it. */
#pragma once

#include "common/err.h"

/* Becomes the owner, with the turn that a client handed down, or else (-1) in place of an idle
 * background daemon. `activated` says that systemd holds the data directory's socket. Blocks. */
bool datadir_claim(int take_turn, bool activated, struct err *e);
/* Listens on the Unix sockets, sets host.socket, and lets clients in. */
bool datadir_listen(struct err *e);
/* Whether the directory is still ours. If the lock has been removed, this blocks while it makes
 * the directory, the lock and the socket there again. If another daemon was quicker, that is
 * ERR_CONFLICT, and this one begins to leave. */
bool datadir_verify(struct err *e);
/* Sends new clients on to the next daemon, which starts once this one has exited. */
void datadir_resign(void);
