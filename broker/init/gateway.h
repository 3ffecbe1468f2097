/* The proxy's address inside a sandbox, and the variables that lead programs to it. */
#pragma once

#include "proto/command.h"

/* Returns a listener on a free port of the sandbox's loopback, or -1. */
int gateway_open(uint16_t *port, struct err *e);
void gateway_announce(struct prepared_command *c, uint16_t port);
