/* How long the daemon stays, and how it leaves. */
#pragma once

#include "common/scope.h"

enum life_mode {
	LIFE_BACKGROUND, /* started by a client, and replaced by one that it does not fit */
	LIFE_FOREGROUND,
	LIFE_SYSTEMD,
};

/* The identity of a daemon that wants this one's place. */
#define LIFE_SUCCESSOR "successor"

/* Takes over the signals that end it. With `transient`, it also leaves after a quiet spell. */
void life_begin(enum life_mode mode, bool transient);
/* Runs the loop until the daemon has left, and returns its exit status. */
int life_run(void);

/* Takes no new work, interrupts what runs, records it, and leaves. Calls nothing back at once. */
void life_leave(void);
/* A server goes on with a new broker; any other daemon leaves, to be started again on demand. */
void life_on_broker_lost(void);
