/* Bringing the daemon up, as far as the first turn of its loop. */
#pragma once

#include "daemon/life/options.h"

/* Blocks. On failure the process must exit, which gives back all that was taken. */
bool start_daemon(const struct options *o, struct err *e);
