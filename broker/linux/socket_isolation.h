/* Choosing how the host's Unix sockets are kept from commands. */
#pragma once

#include "broker/base/setup.h"

/* The most permissive fence that is sound on this kernel. It is found once. */
enum fence fence_best(void);
