/* The shell that the `shell` key chooses, and whether the gate can read its syntax. */
#pragma once

#include "daemon/config/config.h"

const char *shell_program(const struct config *c);
bool shell_is_foreign(const struct config *c);
