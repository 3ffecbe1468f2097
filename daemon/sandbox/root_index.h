/* What the writable roots hold that a sandbox must know of. */
#pragma once

#include "common/strv.h"

/* By absolute paths, of which some may have gone since. */
struct root_index {
	struct strv git_markers; /* every `.git`, and every file named `HEAD` */
	struct strv locks;	 /* what servers_may_lock_with accepts */
	struct strv autorun;	 /* what autorun_starts_at accepts */
	bool partial;		 /* a root is too large to be known whole */
	bool behind;		 /* some changes have not been taken in yet */
};

/* Catches up with the disk, where `midway` is as in watched_tree.h. Blocks, on any thread, and
 * waits only for those that use the same root. The caller drops the result. */
struct root_index root_index_read(const struct strv *roots, bool midway);
void drop_root_index(struct root_index *index);
