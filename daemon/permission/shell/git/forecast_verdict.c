/* What a Git command would do to its repository as it is now, and the verdict on that. */
#include "daemon/permission/shell/git/forecast.h"

#include "common/path.h"
#include "daemon/format/name_index.h"
#include "daemon/permission/shell/programs.h"
#include "daemon/permission/verdict.h"

static void see_commit(struct forecast *f)
{
	const char *ref = forecast_branch(f);
	forecast_move_ref(f, ref);
	forecast_move_head(f, forecast_head(f), ref);
	f->earlier->committed = true;
}

static void see_creation(struct forecast *f)
{
	f->earlier->made_repository = true;
}

static void see_nothing(UNUSED struct forecast *f)
{
}

/* Of any other verb, nothing is known but that it may change anything. */
static void see_unknown(struct forecast *f)
{
	f->earlier->work_exposed = true;
	forecast_move_head(f, NULL, NULL);
	forecast_move_ref(f, NULL);
}

static void see_rewriter(struct forecast *f)
{
	forecast_recheck(f, NULL);
	see_unknown(f);
}

static const struct verb {
	const char *names;
	verb_fn *see;
} verbs[] = {
	{ "add stage config remote notes gc prune prune-packed repack pack-refs maintenance "
	  "commit-graph write-tree commit-tree hash-object mktag mktree fsck rerere "
	  "archive bundle format-patch",
	  see_nothing },
	{ "init clone", see_creation },
	{ "commit", see_commit },
	{ "checkout", overwrite_checkout },
	{ "switch", overwrite_switch },
	{ "restore", overwrite_restore },
	{ "reset", overwrite_reset },
	{ "read-tree", overwrite_read_tree },
	{ "checkout-index", overwrite_checkout_index },
	{ "rm", removal_rm },
	{ "mv", removal_mv },
	{ "clean", removal_clean },
	{ "worktree", removal_worktree },
	{ "submodule", removal_submodule },
	{ "merge", merge_merge },
	{ "pull", merge_pull },
	{ "rebase", merge_rebase },
	{ "cherry-pick revert", merge_pick },
	{ "am apply", merge_patch },
	{ "stash", merge_stash },
	{ "bisect", merge_bisect },
	{ "branch", history_branch },
	{ "tag", history_tag },
	{ "update-ref", history_update_ref },
	{ "fetch", history_fetch },
	{ "push send-pack", history_push },
	{ "reflog", history_reflog },
	{ "subtree filter-branch filter-repo", see_rewriter },
};

/* The assignments that lead Git to another repository or index, or change what a path means. */
static const char redirecting[] = "GIT_DIR=* GIT_WORK_TREE=* GIT_INDEX_FILE=* GIT_COMMON_DIR=* "
				  "GIT_NAMESPACE=* GIT_*_PATHSPECS=*";

void git_changes_see_other(struct git_changes *c, const struct run *run)
{
	c->redirected =
		c->redirected || args_match(run->assignments, redirecting) ||
		(among("export env declare", run->program) && args_match(run->args, redirecting));
	c->work_exposed = c->work_exposed || (!run->hands_over && !programs_only_reads(run));
}

static void refuse(const struct forecast *f, const struct gate *g, const char *piece,
		   struct verdict *v)
{
	AUTO(buf) struct buf why = { 0 };
	buf_add_str(&why, "Git would stop half way, because the sandbox keeps it from writing: ");
	git_paths_name(&f->unwritable, &why);
	buf_printf(&why, ". %.200s %s. Nothing was run. ", f->unwritable.items[0], f->obstacle);
	const char *workspace = g->invocation->directory, *top = f->repo.worktree;
	if (f->remedy)
		buf_add_str(&why, f->remedy);
	else if (!str_eq(workspace, top) && path_within(workspace, top) &&
		 str_after(f->obstacle, "is outside"))
		buf_printf(&why, "Start Zuno in %s, or have the user run the command outside Zuno.",
			   top);
	else
		buf_add_str(&why, "Have the user run the command outside Zuno.");
	verdict_add_guard(v, g, ACTION_DENY, "shell", piece, why.data);
}

static void foresee(struct forecast *f, struct git_facts *facts, const struct run *run)
{
	const struct verb *verb = FIND_ROW(verbs, f->git->verb);
	verb_fn *see = verb ? verb->see : see_unknown;
	f->source.directory = arena_take(f->arena, git_line_directory(f->git, run));
	bool told = *f->source.directory == '/' && !f->earlier->redirected &&
		    !args_match(run->assignments, redirecting) &&
		    !OPTION(&f->git->global, NULL,
			    "work-tree namespace bare literal-pathspecs glob-pathspecs "
			    "noglob-pathspecs icase-pathspecs");
	if (facts && told && see != see_nothing &&
	    git_facts_repo(facts, f->source.directory, &f->repo))
		f->source.facts = facts;
	f->checks_writes = f->checks_writes && f->source.facts;
	f->is_new = facts && told && !f->source.facts && f->earlier->made_repository;
	AUTO(mem) char *place = f->is_new ? git_facts_place(facts, f->source.directory, ".") : NULL;
	bool holds_nothing = place && !file_exists(place, ".") && !f->earlier->work_exposed &&
			     see != history_push;
	see(f);
	f->loss = holds_nothing ? NULL : f->loss;
	if (strchr(f->git->verb, *HOLE))
		forecast_recheck(f, NULL);
}

static void drop_forecast(struct forecast *f)
{
	drop_git_repo(&f->repo);
	drop_strv(&f->unwritable);
}

/* After a `cd` that may not have happened, the command may run somewhere else. */
static const char *loss_elsewhere(const struct forecast *likeliest, struct git_facts *facts,
				  const struct run *run)
{
	for (size_t i = 1; i < run->place.count; i++) {
		struct run there = *run;
		there.place = (struct place){ { run->place.directories[i] }, 1 };
		AUTO(git_changes) struct git_changes earlier = { 0 };
		AUTO(forecast)
		struct forecast f = { likeliest->git, &earlier, run->arena, .checks_losses = true };
		foresee(&f, facts, &there);
		if (f.loss_is_certain)
			return f.loss;
	}
	return NULL;
}

void git_forecast_judge(struct git_changes *c, const struct gate *g, struct git_facts *facts,
			const struct run *run, const struct git_line *git, struct verdict *v)
{
	/* An alias is judged as what it stands for. */
	if (git->dry || (!git_is_verb(git->verb) && !strchr(git->verb, *HOLE)))
		return;
	facts = v->action == ACTION_DENY ? NULL : facts;
	AUTO(forecast)
	struct forecast f = { git, c, run->arena, .checks_losses = g->mode != PERMISSION_ALLOW_ALL,
			      .checks_writes = !g->native };
	foresee(&f, facts, run);
	if (f.unwritable.count && run->basis != BASIS_GUESSED)
		refuse(&f, g, run->written, v);
	else if (f.unwritable.count)
		forecast_recheck(&f, NULL);
	const char *loss = f.loss ?: f.checks_losses ? loss_elsewhere(&f, facts, run) : NULL;
	if (loss)
		verdict_add_loss(v, g, run->written, loss);
}

void drop_git_changes(struct git_changes *c)
{
	free(c->worktree);
	free(c->head);
	free(c->branch);
	drop_strv(&c->moved);
	drop_strv(&c->dropped);
	drop_strv(&c->deleted_on_remote);
}
