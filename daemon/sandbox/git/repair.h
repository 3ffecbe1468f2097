/* Undoing what a command planted for Git to run. Nothing is deleted: it is renamed to where Git
 * does not look. All of it blocks, briefly. */
#pragma once

#include "common/strv.h"

/* An entry whose state (state.h) went from `before` to `now`. */
struct git_change {
	const char *path, *before, *now;
	const struct strv *roots; /* where a repository's worktree may be */
	/* The command is still running. What it may be in the middle of, and Git would not run as
	 * it stands, is then left for a later look. */
	bool midway;
	struct strv *kept; /* the files that its settings have been set aside in so far */
};

/* Puts the entry right, unless the change is harmless. Appends to `notes` what the user should
 * hear. */
void git_repair(const struct git_change *c, struct strv *notes);
/* The same for an entry that may not change at all. */
void git_restore(const struct git_change *c, struct strv *notes);
/* Opens the directory above a path without following a link, since another command may be at work
 * there. If it meets one, `path` is cut to end with it. */
int git_open_parent(char *path);
