/* Getting a broker, and seeing it go. */
#pragma once

#include "daemon/life/options.h"

/* Starts one, or connects to the one that the options name. Returns its socket, or -1. Call it
 * before the seal and before any thread: a server also forks its keeper here, an idle process that
 * can do nothing but start the same broker again. */
int broker_process_start(const struct options *o, struct err *e);
/* After hanging up on a lost broker: the socket of its successor, which may still be starting.
 * -1 without a keeper, or if brokers keep dying. */
int broker_process_replace(void);
/* 0 for a broker that we did not start, or that is still starting. */
pid_t broker_process_id(void);
/* After hanging up: blocks until our own broker has ended, and ends one that will not. */
void broker_process_wait(void);
