/* The process that becomes the command. */
#pragma once

#include "broker/base/setup.h"

struct command_start {
	const struct setup *setup;
	int init;	     /* gets one frame, with the filter's listener if there is one */
	int mounts;	     /* tells of changes to the sandbox's mounts; -1 if there is none */
	int gateway;	     /* the proxy's listener, for the broker; -1 if there is no proxy... */
	uint16_t proxy_port; /* ...and then 0 */
};

/* For clone, with a struct command_start. Restricts itself, sends INIT_READY, waits for BROKER_RUN
 * and executes that. It never returns. */
int command_main(void *data);
/* Sends BROKER_EXITED. The first report is the one that counts. */
void command_report(const struct outcome *o);
