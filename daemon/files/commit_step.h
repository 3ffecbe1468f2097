/* The steps by which changes to files become visible, and taking them back. All of it blocks. */
#pragma once

#include "daemon/format/edit/lines.h"

#include <sys/types.h>

/* In the order in which they are taken: nothing is removed before its new place is filled. */
enum step_kind {
	STEP_CREATE,	/* `draft` becomes `name` */
	STEP_REPLACE,	/* the same, while `backup` is a link to the old file */
	STEP_OVERWRITE, /* in place, through `file`, which is cut to its new size at the end */
	STEP_REMOVE,	/* `name` becomes `backup` */
	STEP_KINDS,
};

struct step {
	enum step_kind kind;
	char *path;	     /* for messages */
	int directory, file; /* `directory` holds the names; `file` is -1 for other kinds */
	char *name, *draft, *backup;
	struct slice old, new; /* the content, borrowed */
	mode_t mode;
	bool taken;
	bool left; /* it is neither to be taken nor to be taken back */
};

/* Sorted by kind. They own their descriptors and strings. */
struct steps {
	struct step *items;
	size_t count;
};

/* The result lasts until the next call. */
struct step *steps_add(struct steps *all, enum step_kind kind, const char *path, int take_directory,
		       const char *name);
/* Whether a write in place of this change happens whole or not at all. */
bool step_is_one_write(struct slice old, struct slice new);

/* Takes each step that is not taken yet, until one fails. Before it touches a file in place, it
 * appends a byte to `progress`, unless that is -1. */
bool steps_take(struct steps *all, int progress, struct err *e);
/* Once all are taken: cuts the overwritten files to size, after which they cannot be taken back. */
bool steps_finish(const struct steps *all, struct err *e);
/* Takes back each step that was taken. Adds to e each file for which that fails. */
bool steps_take_back(struct steps *all, struct err *e);
/* Waits until the names in the steps' directories are on the disk. */
void steps_sync(const struct steps *all);
/* Removes the drafts and backups, but for a backup that could not be put back. */
void drop_steps(struct steps *all);
