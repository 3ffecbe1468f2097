/* A connected daemon, and its requests. */
#pragma once

#include "broker/ceiling.h"

/* Serves a socket until it hangs up or breaks the protocol, which ends all its commands. If it
 * was the last peer, on_deserted then fires. */
void peer_start(int take_fd, const struct ceiling *ceiling, void (*on_deserted)(void));
/* Hangs up on every peer. No callback follows. */
void peer_close_all(void);
