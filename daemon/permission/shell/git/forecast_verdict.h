/* What a Git command would do to its repository as it is now: which work it would destroy, and
 * which files it would have to write that the sandbox does not let it. */
#pragma once

#include "daemon/permission/gate.h"
#include "daemon/permission/shell/git/facts.h"
#include "daemon/permission/shell/git/line.h"

/* What the line's earlier commands will have changed by the time the next one runs, since the facts
 * are of the time before the line. Zeroed is nothing. */
struct git_changes {
	bool redirected;    /* a variable may lead Git to another repository or index */
	bool files_changed; /* which files differ from HEAD is no longer known */
	bool work_exposed;  /* a file that is clean now may hold the only copy of something */
	bool head_moved;    /* then `head` and `branch` speak for the repository at `worktree` */
	bool committed;	    /* HEAD has gone on from `head`, by the user's own changes */
	bool made_repository;
	char *worktree;
	char *head, *branch;	       /* NULL if not known */
	struct strv moved;	       /* refs that are made or moved; a HOLE for any */
	struct strv dropped;	       /* refs that no longer keep their commits */
	struct strv deleted_on_remote; /* names as pushed, less `refs/heads/` */
};

/* Takes in a command of the line that is not Git. */
void git_changes_see_other(struct git_changes *c, const struct run *run);
/* Judges a Git command into v, and adds what it changes to c. With no facts, all that may destroy
 * work is taken to. */
void git_forecast_judge(struct git_changes *c, const struct gate *g, struct git_facts *facts,
			const struct run *run, const struct git_line *git, struct verdict *v);
void drop_git_changes(struct git_changes *c);
