/* Turns whose end was not recorded, because the daemon died or the ledger failed. */
#pragma once

#include "daemon/undo/queue.h"
#include "daemon/undo/scan.h"

/* Only while no turn is running in the workspace. Closes the turns that the ledger still has open.
 * What has changed since their last scan cannot be told from the user's later work, so undo leaves
 * it; but the earlier versions are kept, as a step of their own. Uses the request's ledger,
 * authority, root and order. Blocks. */
bool unfinished_settle(const struct scan_request *r, struct err *e);
/* For a task that is no turn's: holds the workspace's directory, and does the same unless a turn is
 * running there. */
bool unfinished_catch_up(struct ledger_task *t, const struct authority *a, struct err *e);
