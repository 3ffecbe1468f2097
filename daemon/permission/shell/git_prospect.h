/* One Git command's forecast while it is being made. For the files of git_forecast.h alone. */
#pragma once

#include "daemon/permission/shell/git_forecast.h"
#include "daemon/process/git_paths.h"

#define HAS(letters, names) OPTION(&p->git->options, letters, names)
#define UNCOMMITTED "uncommitted changes"
#define UNTRACKED "untracked files"

struct prospect {
	const struct git_line *git;
	struct git_course *course;
	struct arena *arena;
	struct git_source source; /* with no facts if the repository cannot be told */
	struct git_repo repo;
	bool is_new; /* the line itself makes the repository, so it holds no earlier commits */
	/* Questions that could not change the verdict are not asked. */
	bool minds_losses, minds_writes;

	const char *loss; /* the first work that it destroys, as a noun phrase */
	bool loss_is_certain;
	struct strv closed;   /* the files that it must write and cannot */
	const char *obstacle; /* why not, of the first of them */
	const char *remedy;   /* NULL for the usual one */
};

/* Paths as a command names them. Those that are not known stand for the whole tree. */
struct pathspecs {
	struct strv items; /* empty for the whole tree */
	bool exact;	   /* they match no more than the command's do */
};

struct pathspecs prospect_pathspecs(const struct prospect *p, size_t first_operand);
void drop_pathspecs(struct pathspecs *s);

/* Leaves errno if not. */
bool prospect_exists(const char *directory, const char *name);
/* A word's text; NULL if there is none, it is not known, or Git would take it for an option. */
const char *prospect_word(const struct arg *arg);
/* The same for an operand, with `otherwise` if there are fewer. */
const char *prospect_operand(const struct prospect *p, size_t index, const char *otherwise);
/* The commit that a revision will name when the command runs; NULL if none or not known. Takes
 * NULL too. */
const char *prospect_commit(struct prospect *p, const char *revision);
/* What to compare with, for the files of HEAD when the command runs; NULL if that is not known. */
const char *prospect_head(const struct prospect *p);
/* The full name of the branch that it runs on: "HEAD" if there is none, and NULL if not known. */
const char *prospect_branch(const struct prospect *p);

/* Notes files that it must write. False if the answer was not whole. */
bool prospect_writes(struct prospect *p, const struct git_answer *names);
void prospect_write(struct prospect *p, const char *name);
/* Has the result checked, since it may write more than was foreseen. `incoming` may be NULL. */
void prospect_doubt(struct prospect *p, const char *incoming);
/* Notes that it destroys `what` in the named files, if there are any. */
void prospect_loses(struct prospect *p, const char *what, const struct strv *names);
/* Notes that it may destroy `what`, though no such work was found. */
void prospect_may_lose(struct prospect *p, const char *what);
/* Notes that HEAD goes to a commit, on a ref as prospect_branch gives it. Either may be NULL. */
void prospect_move_head(struct prospect *p, const char *commit, const char *ref);
/* Notes that a ref, by its full name, is made or moved. NULL is any. */
void prospect_move_ref(struct prospect *p, const char *ref);

/* git_history.c */

/* Judges that a ref, by its full name, is deleted or set to `revision`, which may then be NULL. A
 * NULL ref is one that is not known. */
void history_replace(struct prospect *p, const char *ref, const char *revision);
/* The same for a branch's short name. */
void history_replace_branch(struct prospect *p, const char *name, const char *revision);
/* Judges that HEAD leaves its commit for another, which may be NULL, and moves no branch. */
void history_leave_head(struct prospect *p, const char *commit);
void history_branch(struct prospect *p);
void history_tag(struct prospect *p);
void history_update_ref(struct prospect *p);
void history_fetch(struct prospect *p);
void history_push(struct prospect *p);
void history_reflog(struct prospect *p);

/* git_overwrites.c */

void overwrite_checkout(struct prospect *p);
void overwrite_switch(struct prospect *p);
void overwrite_restore(struct prospect *p);
void overwrite_reset(struct prospect *p);
void overwrite_read_tree(struct prospect *p);
void overwrite_checkout_index(struct prospect *p);
/* Appends those of the paths whose file or staged content Git has no other copy of. False if that
 * cannot be told. */
bool overwrite_find_unsaved(const struct prospect *p, const struct pathspecs *paths,
			    struct strv *out);

/* git_removals.c */

void removal_rm(struct prospect *p);
void removal_mv(struct prospect *p);
void removal_clean(struct prospect *p);
void removal_worktree(struct prospect *p);
void removal_submodule(struct prospect *p);

/* git_merges.c */

void merge_merge(struct prospect *p);
void merge_pull(struct prospect *p);
void merge_rebase(struct prospect *p);
void merge_pick(struct prospect *p);
void merge_patch(struct prospect *p);
void merge_stash(struct prospect *p);
void merge_bisect(struct prospect *p);
