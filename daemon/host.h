/* What is true of this daemon as a whole. Everything runs on libuv's default loop. */
#pragma once

#include "common/dirs.h"

/* Filled once, at start-up. */
extern struct host {
	struct strv env; /* the daemon's own, for clients that bring none */
	uint32_t umask;	 /* the one it started with; it then runs with 077 */
	struct dirs dirs;
	char *socket;
	struct strv programs; /* Zuno's own executables */
	bool draining;	      /* it is about to leave, and takes no new work */
} host;

/* Where a session keeps `name` (such as "tmp"), or the directory itself for NULL. Not created
 * here. The caller frees the result. */
char *host_session_path(const char *session, const char *name);

/* The daemon is busy while any hold stands: a turn, a call or a background command. */
void host_hold(void);
void host_release(void);
bool host_busy(void);
/* Registers the one function that is told each time host_busy changes. */
void host_watch(void (*on_change)(void));
