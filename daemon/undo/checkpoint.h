/* Recording what a turn changes in its workspace, so that it can be undone. */
#pragma once

#include "daemon/authority/authority.h"

#include <sys/queue.h>

/* A call that may change files. */
struct effect {
	struct strv paths; /* absolute: the files that it will write; none if it may write any */
	bool writes_git;
	bool external; /* it is not a command under the turn's sandbox */
	bool failed;   /* set before it leaves, if it did not write its paths after all */
	void (*on_ready)(struct effect *e);

	/* The checkpoint's own. */
	struct checkpoint *checkpoint;
	LIST_ENTRY(effect) link;
	enum { EFFECT_WAITING, EFFECT_PREPARING, EFFECT_RUNNING } phase;
};

struct checkpoint_ops {
	/* There are files that the checkpoint cannot protect, or it has failed and the turn goes on
	 * without one. At most once for each. */
	void (*on_warning)(void *data, const char *message);
	/* After checkpoint_close has returned true. Once, and last. */
	void (*on_closed)(void *data);
};

/* For a turn that has just asked its model. Nothing is read until the model has had a head start.
 */
struct checkpoint *checkpoint_open(const char *session, struct authority *a,
				   const struct checkpoint_ops *ops, void *data);
/* Ends c. True if its last changes must first be recorded, and on_closed will then fire. */
bool checkpoint_close(struct checkpoint *c);

/* Before a call of the session's turn, or of one of its subagents. True if the call must wait for
 * on_ready, which never fires at once. */
bool checkpoint_enter(const char *session, const struct authority *a, struct effect *e);
/* What undo could not bring back if the session's turn destroyed it: sorted absolute paths, of
 * which one that ends in `/` stands for all that is below it. NULL outside a turn, and empty until
 * the first scan, which checkpoint_enter waits for. Valid until the loop runs again. */
const struct strv *checkpoint_unprotected(const char *session);
/* When the call has ended or no longer waits. Frees what e holds; harmless if it never entered. */
void checkpoint_leave(struct effect *e);
/* Has `lasting` stand for a command that a call leaves running, until it leaves in its turn. */
void checkpoint_prolong(const struct effect *call, struct effect *lasting);
