/* Getting a broker, and seeing it go. */
#pragma once

#include "daemon/life/options.h"

/* Starts one, or connects to the one that the options name. Returns its socket, or -1. */
int broker_process_start(const struct options *o, struct err *e);
/* 0 for a broker that we did not start. */
pid_t broker_process_id(void);
/* After hanging up: blocks until our own broker has ended, and ends one that will not. */
void broker_process_wait(void);
