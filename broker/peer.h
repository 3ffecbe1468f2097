/* A connected daemon, and its requests. */
#pragma once

#include "broker/ceiling.h"

/* Serves a socket until it hangs up or breaks the protocol, which ends all its commands. Then
 * on_gone fires, if there is one. */
void peer_start(int take_fd, const struct ceiling *ceiling, void (*on_gone)(void));
/* Hangs up on every peer. No callback follows. */
void peer_close_all(void);
