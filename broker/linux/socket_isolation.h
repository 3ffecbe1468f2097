/* Choosing how the host's Unix sockets are kept from commands. */
#pragma once

#include "broker/base/setup.h"

/* The most permissive way that is sound on this kernel. It is found once. */
enum socket_isolation socket_isolation_best(void);
