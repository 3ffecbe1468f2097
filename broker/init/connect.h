/* Making a command's connections for it, so that none reaches a Unix socket outside. */
#pragma once

#include "common/scope.h"

/* Takes one waiting `connect` from the filter's listener, and never waits for a server. With
 * host_network, the sandbox shares its network namespace with sockets that are not its own. */
void connect_serve(int listener, bool host_network);
