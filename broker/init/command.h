/* The process that becomes the command. */
#pragma once

#include "broker/base/setup.h"

/* For a child of the init. It restricts itself, sends INIT_READY to the broker, waits for
 * BROKER_RUN and executes that. The socket `init` gets one frame, with the filter's listener if
 * there is one. `mounts` tells of changes to the sandbox's mounts, or is -1. */
_Noreturn void command_main(const struct setup *s, int init, int mounts);
/* Sends BROKER_EXITED. The first report is the one that counts. */
void command_report(const struct outcome *o);
