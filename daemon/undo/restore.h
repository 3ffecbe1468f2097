/* Putting files back as a ledger has them. */
#pragma once

#include "daemon/gate/authority.h"
#include "daemon/undo/ledger.h"

#define BESIDE_SUFFIX ".before-turn"

enum restore_result {
	RESTORE_NEEDLESS, /* it is as wanted already, or is a directory that others now use */
	RESTORE_DONE,
	RESTORE_BESIDE,	   /* what is there has no copy, so the old content has another name */
	RESTORE_CONFLICT,  /* somebody has changed it since */
	RESTORE_FORBIDDEN, /* the sandbox policy does not let it be written */
	RESTORE_FAILED,
};

struct restoration {
	enum restore_result result;
	int problem; /* for RESTORE_FAILED, an errno value */
};

/* Takes each path from its change's `new` state to its `old` one, and says in the matching item of
 * `out` how that went. A path in any other state is left alone, and no link is followed. Blocks. */
bool restore_changes(struct ledger *l, const struct authority *a, const struct change_list *changes,
		     struct restoration *out, struct err *e);
