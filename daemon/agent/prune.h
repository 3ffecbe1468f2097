/* Archiving and deleting sessions, each with its children. */
#pragma once

#include "common/json.h"

struct prune_request {
	bool delete; /* or else archive */
	bool apply;  /* or else only say what would happen */
	const struct strv *sessions;
	const struct strv *roots; /* NULL for anywhere; must outlive the pruning */
};

/* Fires once, never at once, when the result is on the disk and the space is given back. The
 * result is {selected_session_ids, excluded: [{id, reason}]}; failure is NULL on success. */
typedef void prune_done_fn(void *data, json_object *result, const struct err *failure);

/* Requests are served one after another. `done` may be NULL. */
void prune_start(const struct prune_request *r, prune_done_fn *done, void *data);
/* Finishes deletions that an earlier daemon began. */
bool prune_resume(struct err *e);
/* Brings an archived session and its children back. */
bool prune_restore(const char *session, struct err *e);
