/* Deciding what a restoration will do to each path, before it touches any. Blocks. */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/undo/restore.h"

struct foresight {
	const struct authority *authority;
	const struct strv *left_out; /* as daemon/undo/selection.h has it */
	/* Whatever is at a path is to be replaced: each change's `new` state becomes the present
	 * one, and changes are added for the directories that are missing. */
	bool forced;
	bool resumes; /* an earlier attempt was cut short, and may have left directories unlocked */
	bool keeps; /* the ledger gets the content of each file that is to be replaced or removed */
};

/* Inside a transaction. Gives the plan its results. */
void foresee(struct restore_plan *plan, const struct foresight *f);
