/* What is true of this daemon as a whole. Everything runs on libuv's default loop. */
#pragma once

#include "common/dirs.h"
#include "common/rlimits.h"

/* Filled at start-up; only the last two members change. */
extern struct host {
	struct strv env;       /* the daemon's own, for clients that bring none */
	uint32_t umask;	       /* the one it started with; it then runs with 077 */
	struct rlimits limits; /* those that its broker started with, which no command can pass */
	bool replaceable; /* it was started on demand, and makes way for a better fit when idle */
	struct dirs dirs;
	char *socket;
	struct strv programs; /* Zuno's own executables */
	char *notice;	      /* a warning for whoever next begins work, or NULL */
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
