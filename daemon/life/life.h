/* How long the daemon stays, and how it leaves. */
#pragma once

#include "common/json.h"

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
/* Meets a client's identity. If that is not ours, the daemon begins to leave; false if it cannot.
 * It also leaves, if it can, for `limits` (which may be NULL) that it could not give to a command.
 * `counted` says that this client is among server_clients. */
bool life_meet(const char *identity, const char *limits, bool counted, struct err *e);
/* The caller owns the result. */
json_object *life_status(void);
