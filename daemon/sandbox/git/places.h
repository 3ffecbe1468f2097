/* The places from which the user's own Git will take what it runs. */
#pragma once

#include "daemon/config/invocation.h"
#include "daemon/format/git/repo.h"

struct git_places {
	struct strv worktrees; /* canonical, of the repositories found */
	struct strv stores;    /* their metadata directories, canonical */
	struct strv markers;   /* their `.git` entries, and those of their submodules */
	/* Hook directories, the targets of linked hooks and included configuration files, as they
	 * are named. They need not exist. */
	struct strv sources;
};

/* Adds the repository that holds a canonical directory, if one does. Blocks for a few reads. */
void git_places_add(struct git_places *p, const char *directory, const struct invocation *i);
void drop_git_places(struct git_places *p);
