/* Whether a command visibly destroys a file that undo could not bring back. */
#pragma once

#include "daemon/permission/gate.h"
#include "daemon/permission/shell/targets.h"

/* For one line. Zeroed but for `paths`, which may be NULL. */
struct unprotected {
	const struct strv *paths; /* as in a shell_line */
	size_t compared;
	const struct run *moving; /* the command whose last operand is still to come... */
	const char *moved;	  /* ...and what it takes along */
};

/* Takes each operand of each command in turn. Returns a noun phrase for what is lost, which the
 * caller frees, or NULL. */
char *unprotected_loss(struct unprotected *u, const struct gate *g, const struct run *run,
		       const struct operand *file, const struct target *target);
