/* The record of a run of steps, from which the next daemon learns what a killed one was doing.
 * All of it blocks. */
#pragma once

#include "common/strv.h"
#include "daemon/base/digest.h"
#include "daemon/files/commit_step.h"

struct step_journal {
	char *path;   /* NULL if there is none */
	int progress; /* for steps_take */
};

/* Records steps that are staged, and syncs the record. `session` may be NULL. */
bool step_journal_begin(struct step_journal *j, const char *session, const struct steps *all,
			struct err *e);
/* Removes the record. */
void drop_step_journal(struct step_journal *j);

/* What a record says of a step, beyond the step itself. */
struct recorded_step {
	struct digest old, new; /* empty where there is no file */
	bool begun;		/* only for a write in place */
};

struct step_record {
	char *session;
	/* One whose directory is gone has -1 for it. Only a write in place has its content, and its
	 * file is not open yet. */
	struct steps steps;
	struct recorded_step *more; /* one for each */
	struct buf bytes;
};

/* Appends the paths of the records that earlier daemons left. */
void step_journal_find(struct strv *out);
/* *out starts zeroed, and is to be dropped either way. */
bool step_journal_read(const char *path, struct step_record *out, struct err *e);
void drop_step_record(struct step_record *r);
