/* Putting files back as a ledger has them. Everything here blocks. */
#pragma once

#include "daemon/undo/ledger.h"

#define BESIDE_SUFFIX ".before-turn"

enum restore_result {
	RESTORE_NEEDLESS, /* it is as wanted already, or is a directory that others now use */
	RESTORE_DONE,
	RESTORE_BESIDE, /* what is there has no copy, so the old content has another name */
	/* From here on, the path is left as it is. */
	RESTORE_CONFLICT,  /* somebody has changed it since */
	RESTORE_FORBIDDEN, /* the sandbox policy does not let it be written */
	RESTORE_LEFT_OUT,  /* by the user */
	RESTORE_IN_USE,
	RESTORE_NO_COPY, /* it is to go, and cannot be kept */
	RESTORE_DAMAGED, /* the ledger lacks the content that is wanted */
	RESTORE_FAILED,
	RESTORE_RESULTS,
};

struct restoration {
	enum restore_result result;
	int problem; /* for RESTORE_FAILED, an errno value */
};

/* Each path is to go from its change's `new` state to its `old` one. */
struct restore_plan {
	struct ledger *ledger;
	int root; /* the workspace */
	struct change_list changes;
	struct restoration *results; /* one for each change */
};

/* Whether what is there must be removed, because nothing of its kind is to replace it. */
bool restore_needs_clearing(const struct change *c);
/* Carries out the changes whose result is foreseen as done or beside, and replaces that with how it
 * went. A path in any state but `new` is left alone, and no link is followed. */
void restore_carry_out(struct restore_plan *plan);
void drop_restore_plan(struct restore_plan *plan);
