/* Finding a Git repository's metadata and HEAD by reading its files, since zunod runs no Git. */
#pragma once

#include "common/strv.h"

struct git_repo {
	char *worktree;
	char *git_dir;	  /* this worktree's own metadata */
	char *common_dir; /* the same, except in a linked worktree */
};

/* The repository that holds an absolute directory, with canonical paths. False if none does. */
bool git_repo_find(const char *directory, struct git_repo *out);
/* The same for the `.git` in exactly this canonical directory. */
bool git_repo_at(const char *worktree, struct git_repo *out);
/* Whether a directory has the names by which Git would take it for metadata. */
bool git_repo_is_store(const char *directory);
/* The same for a common directory, which needs no HEAD of its own. */
bool git_repo_has_history(const char *directory);
/* HEAD's full object id, which the caller frees; NULL if there is no commit. */
char *git_repo_head(const struct git_repo *r);
/* Whether a ref, by its full name, exists. */
bool git_repo_has_ref(const struct git_repo *r, const char *ref);
/* The branch that is checked out, which the caller frees; NULL if HEAD is detached. */
char *git_repo_branch(const struct git_repo *r);
void drop_git_repo(struct git_repo *r);
