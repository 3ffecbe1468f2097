/* The resource limits and the niceness that a process hands down to its children. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

#include <sys/resource.h>

/* Zeroed says nothing about any of them. */
struct rlimits {
	bool has[RLIM_NLIMITS], has_niceness;
	struct rlimit of[RLIM_NLIMITS];
	int niceness;
};

/* What a child of this process would start with. */
struct rlimits rlimits_own(void);
/* As text, with the names of prlimit(1): "nofile=1024:4096 cpu=60:unlimited niceness=5". The
 * caller frees it. */
char *rlimits_format(const struct rlimits *l);
/* Any of the words may be missing, and NULL has none. */
bool rlimits_parse(const char *text, struct rlimits *out, struct err *e);
/* Whether `wanted` asks for more than a process with `held` can give its children. With
 * `soft_only`, a hard limit that is merely out of reach does not count. `what`, unless it is NULL,
 * gets a list of the differences. */
bool rlimits_exceed(const struct rlimits *wanted, const struct rlimits *held, bool soft_only,
		    struct buf *what);
/* Gives this process those limits, as far as its own hard limits allow, and that niceness, as far
 * as the kernel does. */
void rlimits_adopt(const struct rlimits *wanted);
/* Raises one soft limit of this process to at least `least`, as far as the hard limit allows. */
void rlimits_raise(int resource, rlim_t least);
