/* Which paths a Git repository tracks, read from its index. */
#pragma once

#include "daemon/format/git/repo.h"

/* Fills out with sorted paths, relative to the worktree. An index that cannot be read has none.
 * Blocks. */
void git_index_read(const struct git_repo *r, struct strv *out);
/* Whether one of the sorted paths is `path`, or lies below it. */
bool git_index_holds(const struct strv *paths, const char *path);
