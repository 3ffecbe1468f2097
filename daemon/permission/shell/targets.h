/* The files that an operand names. This is the one part of the reader that looks at the disk. */
#pragma once

#include "daemon/format/bash/run.h"

#include <sys/types.h>

struct target {
	const char *named;    /* absolute and clean, unless it starts in an unknown place */
	const char *resolved; /* with links followed */
	mode_t mode;	      /* 0 if there is no such file */
};

struct targets {
	struct target *items;
	size_t count;
};

/* Bounds the work of one judgement. Once it is spent, paths are judged as text. */
struct lookups {
	const char *canonical; /* a directory that is known to have no link in it */
	size_t left;
};

enum { LOOKUPS_MAX = 4096 };

struct target target_of(struct arena *a, struct lookups *l, const char *directory, const char *name,
			bool follow_last);
/* The operand as written, and then whatever its wildcards match. */
struct targets targets_of(struct arena *a, struct lookups *l, const char *directory,
			  const struct operand *file);
