/* Getting each of a verdict's asks answered, one after another. */
#pragma once

#include "daemon/call/ask_wording.h"
#include "daemon/call/pending_request.h"
#include "daemon/permission/gate.h"

#define KIND_PERMISSION "permission"

/* The owner fills the first three members. The verdict may be made anew whenever nothing waits. */
struct approval {
	const struct asker *asker;
	struct verdict *verdict;
	/* The request that it waited on has been answered: see to approval_stands first. */
	void (*on_answer)(struct approval *a, json_object *request);

	struct ask_subject subject;
	json_object *responses; /* for the audit trail, and never read here */
	struct err refusal;	/* zeroed unless a request was rejected */
	struct answer_given *answers;
	size_t answer_count;
	struct ask open; /* of the latest request: what no earlier answer covered */
	struct pending pending;
};

enum approval_state { APPROVAL_REFUSED, APPROVAL_GIVEN, APPROVAL_WAITING };

/* Says what the verdict asks about. It takes the preview, and borrows the strings for the
 * approval_advance that follows. Answers that were given to another preview no longer count. */
void approval_describe(struct approval *a, struct ask_subject take_subject);
/* Admits the verdict if it does not deny, and the answers so far cover all that it asks. */
bool approval_admit(struct approval *a);
/* Asks for what they do not cover, as far as it can without a reply. When refused, e says why. */
enum approval_state approval_advance(struct approval *a, struct err *e);
/* Fails if the latest answer was a rejection. */
bool approval_stands(const struct approval *a, struct err *e);
/* Only once it is no longer waiting. */
void drop_approval(struct approval *a);
/* Lets through the waiting calls that an "always" has come to cover, and refuses those whose
 * last watcher has left. */
void approvals_revisit(void);
