/* Holding a policy against the ceiling and the disk, away from the loop. */
#pragma once

#include "broker/linux/task.h"

#include <sys/types.h>

enum {
	LOOKUP_NATIVE = 1 << 0,
	/* Fail rather than make the policy's /tmp: a deleted session must not get it back. */
	LOOKUP_NEEDS_TMP = 1 << 1,
};

struct lookup {
	struct buf blueprint; /* borrowed from the answer */
	bool secret_gone;     /* the host has removed a path that is hidden in an overlay */
	uid_t foreign_owner;  /* of a workspace that is closed to root in a sandbox; otherwise 0 */
};

/* Starts a task for an encoded policy. Its answer is for lookup_read. */
struct task *lookup_start(const struct buf *policy, unsigned flags, task_cb *done, void *data);
struct lookup lookup_read(const struct frame *answer);
