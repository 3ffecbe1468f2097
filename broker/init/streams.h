/* A command's standard streams. They are always new: none is a descriptor of the caller's. */
#pragma once

#include "proto/command.h"

/* Makes the pipes or the pty that c asks for, installs them as this process's own, and sends their
 * other ends to the broker. The process must lead its session, and exec or exit afterwards. */
bool streams_connect(const struct prepared_command *c, struct err *e);
