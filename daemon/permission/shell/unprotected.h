/* Whether a command visibly destroys a file that undo could not bring back. */
#pragma once

#include "daemon/permission/gate.h"
#include "daemon/permission/shell/targets.h"

#include <limits.h>

/* For one line. Zeroed but for `paths`, which may be NULL. */
struct unprotected {
	const struct strv *paths; /* as in a shell_line */
	size_t compared;
	/* The latest move that takes an unprotected file along. */
	const char *moved;		   /* that file */
	char from[PATH_MAX], to[PATH_MAX]; /* what is moved, as it lies now and once it is moved */
	const struct run *moving;	   /* the command, until its destination has been seen */
};

/* Takes each operand of each command in turn. Returns a noun phrase for what is lost, which the
 * caller frees, or NULL. */
char *unprotected_loss(struct unprotected *u, const struct gate *g, const struct run *run,
		       const struct operand *file, const struct target *target);
