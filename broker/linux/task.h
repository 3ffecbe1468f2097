/* Work that may block, done in a worker process while the loop goes on.
 *
 * The loop runs every command's time-out, so it never looks up a path or waits for a child. Workers
 * are processes rather than threads: one that is stuck on a dead filesystem can be killed, and the
 * broker, which forks, stays single-threaded. */
#pragma once

#include "common/err.h"
#include "proto/channel.h"

enum { TASK_MS_MAX = 60 * 1000 };

#define TASK_TOO_SLOW                                                                              \
	"the sandbox was not ready in time; a mounted filesystem may have stopped answering"

struct task_answer {
	struct frame frame; /* only its id and its descriptors count */
	struct buf payload;
};

struct task_kind {
	/* Runs in the worker. */
	bool (*work)(const struct frame *question, struct task_answer *out, struct err *e);
	/* Whether a worker is kept for the next question, which must then be plain bytes. Otherwise
	 * each task has a new copy of the broker, so its question may hold pointers and
	 * descriptors. */
	bool reuses_workers;
};

struct task;

/* Either `answer` or `problem` is NULL. Keep a descriptor with TAKE. The task is over. */
typedef void task_cb(void *data, struct frame *answer, const char *problem);

/* `done` fires once, from the loop, within TASK_MS_MAX. The question is borrowed for this call. */
struct task *task_start(const struct task_kind *kind, const struct frame *question, task_cb *done,
			void *data);
/* Kills its worker. No callback follows. NULL does nothing. */
void task_cancel(struct task *t);
/* Ends the workers that have nothing to do. */
void tasks_release(void);
