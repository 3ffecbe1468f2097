/* One Git command's forecast while it is being made. Others use forecast_verdict.h. */
#pragma once

#include "common/file.h"
#include "daemon/permission/shell/git/forecast_verdict.h"

#define HAS(letters, names) OPTION(&f->git->options, letters, names)
/* git_ask and git_diff, about the forecast's repository. The list follows the words, and may be
 * NULL. */
#define ASK(list, ...) git_ask(f->source, WORDS(__VA_ARGS__), list)
#define DIFF(list, ...) git_diff(f->source, WORDS(__VA_ARGS__), list)
#define UNCOMMITTED "uncommitted changes"
#define UNTRACKED "untracked files"

struct forecast {
	const struct git_line *git;
	struct git_changes *earlier;
	struct arena *arena;
	struct git_source source; /* with no facts if the repository cannot be told */
	struct git_repo repo;
	bool is_new; /* the line itself makes the repository, so it holds no earlier commits */
	/* Questions that could not change the verdict are not asked. */
	bool checks_losses, checks_writes;

	const char *loss; /* the first work that it destroys, as a noun phrase */
	bool loss_is_certain;
	struct strv unwritable; /* the files that it must write and cannot */
	const char *obstacle;	/* why not, of the first of them */
	const char *remedy;	/* NULL for the usual one */
};

/* Paths as a command names them. Those that are not known stand for the whole tree. */
struct pathspecs {
	struct strv items; /* empty for the whole tree */
	bool exact;	   /* they match no more than the command's do */
};

struct pathspecs forecast_pathspecs(const struct forecast *f, size_t first_operand);
void drop_pathspecs(struct pathspecs *s);

/* A word's text; NULL if there is none, it is not known, or Git would take it for an option. */
const char *forecast_word(const struct arg *arg);
/* The same for an operand, with `otherwise` if there are fewer. */
const char *forecast_operand(const struct forecast *f, size_t index, const char *otherwise);
/* The commit that a revision will name when the command runs; NULL if none or not known. Takes
 * NULL too. */
const char *forecast_commit(struct forecast *f, const char *revision);
/* What to compare with, for the files of HEAD when the command runs; NULL if that is not known. */
const char *forecast_head(const struct forecast *f);
/* The full name of the branch that it runs on: "HEAD" if there is none, and NULL if not known. */
const char *forecast_branch(const struct forecast *f);

/* Notes files that it must write. False if the answer was not whole. */
bool forecast_writes(struct forecast *f, const struct git_answer *names);
void forecast_write(struct forecast *f, const char *name);
/* Has the result checked, since it may write more than was foreseen. `incoming` may be NULL. */
void forecast_recheck(struct forecast *f, const char *incoming);
/* Notes that it destroys `what` in the named files, if there are any. */
void forecast_loses(struct forecast *f, const char *what, const struct strv *names);
/* Notes that it may destroy `what`, though no such work was found. */
void forecast_may_lose(struct forecast *f, const char *what);
/* Notes that HEAD goes to a commit, on a ref as forecast_branch gives it. Either may be NULL. */
void forecast_move_head(struct forecast *f, const char *commit, const char *ref);
/* Notes that a ref, by its full name, is made or moved. NULL is any. */
void forecast_move_ref(struct forecast *f, const char *ref);

/* The forecast for one verb. */
typedef void verb_fn(struct forecast *f);

/* forecast_history.c */

/* Judges that a ref, by its full name, is deleted or set to `revision`, which may then be NULL. A
 * NULL ref is one that is not known. */
void history_replace(struct forecast *f, const char *ref, const char *revision);
/* The same for a branch's short name. */
void history_replace_branch(struct forecast *f, const char *name, const char *revision);
/* Judges that HEAD leaves its commit for another, which may be NULL, and moves no branch. */
void history_leave_head(struct forecast *f, const char *commit);
verb_fn history_branch, history_tag, history_update_ref, history_fetch, history_push,
	history_reflog;

/* forecast_overwrites.c */

verb_fn overwrite_checkout, overwrite_switch, overwrite_restore, overwrite_reset,
	overwrite_read_tree, overwrite_checkout_index;
/* Appends those of the paths whose file or staged content Git has no other copy of. False if that
 * cannot be told. */
bool overwrite_find_unsaved(const struct forecast *f, const struct pathspecs *paths,
			    struct strv *out);

/* forecast_removals.c */

verb_fn removal_rm, removal_mv, removal_clean, removal_worktree, removal_submodule;

/* forecast_merges.c */

verb_fn merge_merge, merge_pull, merge_rebase, merge_pick, merge_patch, merge_stash, merge_bisect;
