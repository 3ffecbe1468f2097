/* Where and since when a confined command can write, and what the checks of its work report. */
#pragma once

#include "daemon/sandbox/policy.h"

struct watch_scope {
	int64_t since_ns;     /* by file_clock.h */
	struct strv roots;    /* where the command has files to work on */
	struct strv writable; /* those, and metadata elsewhere */
	struct strv closed;   /* read-only or hidden within them */
	struct strv stores;   /* the workspace's own Git metadata */
};

static inline bool scope_can_write(const struct watch_scope *s, const char *path)
{
	return policy_depth(&s->writable, path) > policy_depth(&s->closed, path);
}

/* What the user should hear, and for each note the path that it is about. */
struct watch_notes {
	struct strv texts, paths;
};
