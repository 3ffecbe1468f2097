/* Unix stream sockets by name, however long the path to their directory. */
#pragma once

#include "common/err.h"

/* A blocking socket to a listener of our own user's, or -1: ERR_NOT_FOUND if nothing listens,
 * and ERR_DENIED if somebody else does. A socket that systemd holds for us counts as ours. */
int unix_connect(const char *path, struct err *e);
/* A listening socket in place of whatever had the name, or -1. */
int unix_listen(const char *path, struct err *e);
/* Whether the client at the other end of an accepted socket is our own user. */
bool unix_peer_is_us(int fd);
