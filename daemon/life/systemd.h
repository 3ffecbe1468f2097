/* Socket activation. Without systemd there is nothing to do. */
#pragma once

#include "common/strv.h"

enum { SYSTEMD_FIRST_FD = 3 };

/* Takes systemd's variables out of env, and returns the number of listening sockets passed. */
int systemd_adopt(struct strv *env);
/* Whether a listening socket is the one at that path, under whatever name. */
bool systemd_socket_is(int fd, const char *path);
/* Whether systemd passed sockets, or awaits notifications. */
bool systemd_manages_us(void);
