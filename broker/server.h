/* Serving the socket that the broker was started with. */
#pragma once

#include "common/err.h"

/* BROKER_FD is one daemon's connection, or a listening socket from systemd. Returns when the
 * last daemon has gone or a signal says to stop, and every command is dead. */
bool server_run(struct err *e);
