/* Undoing and redoing a session's turns, and restoring a checkpoint. Each is a step in its turn,
 * whose checkpoint holds what it overwrites or deletes before it does so. */
#pragma once

#include "common/id.h"
#include "daemon/authority/authority.h"
#include "daemon/undo/ledger.h"

struct undo_request {
	enum step_kind kind; /* STEP_UNDO, STEP_REDO or STEP_RESTORE */
	struct id session;   /* for an undo or a redo */
	/* The checkpoint to restore. For an undo or a redo, the turn that must be next, or 0. */
	int64_t step;
	/* What to restore (with none, everything), and what to leave as it is. Clean, and relative
	 * to the workspace. */
	struct strv only, except;
	bool dry_run;
};

/* Fires once, never at once. On success the callee owns the result, which is the API's Restoration.
 * Unless it was a dry run, `note` is for the model of `session`. */
typedef void undo_cb(void *data, json_object *take_result, const char *session, const char *note,
		     const struct err *failure);

/* Writes only what `a` may write. With no turn to undo or redo it is ERR_CONFLICT. A failure has
 * changed no file. Empties the request's lists. */
void undo_start(struct undo_request *take_r, struct authority *a, undo_cb *done, void *data);
void drop_undo_request(struct undo_request *r);
