/* Commands that go on after their call has returned. */
#pragma once

#include "daemon/call/tool.h"

#include <sys/queue.h>

struct background {
	TAILQ_ENTRY(background) link;
	struct id session, task;
	char *title;
	int64_t began;
	struct effect effect;
	struct command *command; /* NULL once it has ended... */
	int exit;		 /* ...with this */
	LIST_HEAD(, background_waiter) waiters;
};

struct background_waiter {
	LIST_ENTRY(background_waiter) link;
	void (*on_end)(struct background_waiter *w); /* must unlink w */
};

/* Runs an admitted `shell` call in the background, and ends the call. */
void background_run(struct call *c, const struct launch *l);
/* A session's commands, oldest first: the one after `previous`, or the first for NULL. Of those
 * that have ended only the latest are remembered. */
struct background *background_next(const char *session, struct background *previous);
size_t background_running(const char *session);
/* Ends those begun since a time, in one session or (NULL) all. */
void background_cancel(const char *session, int64_t since_ms);
