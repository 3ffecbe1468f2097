/* Bringing a ledger up to date with the workspace, and putting each difference down to the turn
 * whose call was running when it was made. Everything here blocks. */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/undo/activity.h"
#include "daemon/undo/ledger.h"

#include <stdatomic.h>

enum scan_order {
	SCAN_ON,
	SCAN_HURRY, /* read no more files */
	SCAN_ABORT,
};

struct scan_request {
	struct ledger *ledger;
	const struct authority *authority;
	int root; /* the workspace's directory, whatever its name is by now */
	const struct activity *activity;
	int64_t culprit; /* in place of `activity`: the step that gets every difference */
	int64_t previous, fresh_at; /* when the last whole scan began, and the last fresh one */
	/* No turn has anything at stake. Differences are nobody's, files are weighed anew for a
	 * place in the ledger, and those in skipped directories are let go. */
	bool fresh;
	const atomic_int *order; /* an enum scan_order, which may change at any time */
};

/* The whole workspace, in a transaction of its own. If it has too many files, only those that are
 * known or pinned are followed, and open turns get a gap. An abort is ERR_CONFLICT. */
bool scan_workspace(const struct scan_request *r, struct err *e);
/* Inside a transaction: one path, which is followed until the next fresh scan even in a directory
 * that is skipped. */
void scan_pin(const struct scan_request *r, const char *path);
