/* Getting each of a verdict's asks answered, one after another. */
#pragma once

#include "daemon/gate/gate.h"
#include "daemon/gate/pending.h"

#define KIND_PERMISSION "permission"

/* The owner fills the first four members. */
struct approval {
	const struct asker *asker;
	const struct verdict *verdict;
	json_object *about; /* owned: members for every request, which say what is asked about */
	/* The request that it waited on has been answered: call approval_advance again. */
	void (*on_answer)(struct approval *a, json_object *request);

	json_object *responses; /* one for each ask that is through */
	struct pending pending;
};

enum approval_state { APPROVAL_GIVEN, APPROVAL_WAITING, APPROVAL_REFUSED };

/* Goes as far as it can without an answer. When refused, e says why. */
enum approval_state approval_advance(struct approval *a, struct err *e);
/* Only once it is no longer waiting. */
void drop_approval(struct approval *a);
/* Lets through the waiting calls that an "always" has come to cover, and refuses those whose
 * last watcher has left. */
void approvals_revisit(void);
