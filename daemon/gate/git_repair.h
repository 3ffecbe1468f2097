/* Undoing what a command planted for Git to run. Nothing is deleted: it is renamed to where Git
 * does not look. All of it blocks, briefly. */
#pragma once

#include "common/strv.h"

/* Puts right one entry, whose state (git_state.h) went from `before` to `now`, unless the change
 * is harmless. `roots` are where a repository's worktree may be. Appends to `notes` what the user
 * should hear. */
void git_repair(const char *path, const char *before, const char *now, const struct strv *roots,
		struct strv *notes);
/* The same for an entry that may not change at all. */
void git_restore(const char *path, const char *before, struct strv *notes);
