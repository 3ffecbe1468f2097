/* The process that becomes the command. */
#pragma once

#include "broker/setup.h"

/* Restricts itself, and sends `stage` a frame, with the filter's listener if there is one. Then it
 * waits for BROKER_RUN, and executes that. proxy_port is 0 if there is no proxy. */
_Noreturn void command_main(const struct setup *s, int stage, uint16_t proxy_port);
/* Sends BROKER_EXITED. The first report is the one that counts. */
void command_report(const struct outcome *o);
