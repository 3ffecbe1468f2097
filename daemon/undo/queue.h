/* The work on each workspace's ledger, which runs off the loop, one task at a time and in order. */
#pragma once

#include "daemon/undo/activity.h"
#include "daemon/undo/ledger.h"

#include <sys/queue.h>
#include <uv.h>

/* Lives while it is held or has a task. Its ledger stays open while a turn runs there. */
struct workspace {
	struct activity activity;
	unsigned turns;
	unsigned open_turns; /* those of them that have begun to change things */
	/* For tasks alone. */
	int64_t scanned_at, fresh_at; /* when the last whole scan began, and the last fresh one */
	struct ledger *ledger;
	int root; /* the directory that the entries describe, or -1 */

	/* The rest is the queue's own. */
	LIST_ENTRY(workspace) link;
	char *file;
	unsigned holds;
	STAILQ_HEAD(, ledger_task) tasks;
	bool running;
};

struct ledger_task {
	bool creates;	/* the ledger, whose absence is otherwise ERR_NOT_FOUND */
	bool ends_turn; /* it is the last of one of the workspace's turns */
	/* Optional: on the loop, when its turn has come. */
	void (*prepare)(struct ledger_task *t);
	/* Off the loop, with the ledger open. */
	bool (*work)(struct ledger_task *t, struct err *e);
	/* On the loop, once and never at once. failure is NULL on success. It may free t. */
	void (*done)(struct ledger_task *t, const struct err *failure);

	/* Set by the queue. */
	struct workspace *workspace;
	unsigned turns, open_turns; /* the workspace's, when the task began */
	bool opened;		    /* there was a ledger to work on */
	STAILQ_ENTRY(ledger_task) link;
	struct err failure;
};

/* By its canonical directory, or by the name of its ledger. */
struct workspace *workspace_hold(const char *directory);
struct workspace *workspace_hold_stored(const char *name);
void drop_workspace(struct workspace **held);
/* The daemon is busy until the task is done. */
void workspace_submit(struct workspace *w, struct ledger_task *t);
/* For a task: holds the directory that has this name, as w->root. With `keep`, the one that is held
 * already stays, even if it has been renamed, and it is an error if another has taken its name. */
bool workspace_find_root(struct workspace *w, const char *directory, bool keep, struct err *e);
