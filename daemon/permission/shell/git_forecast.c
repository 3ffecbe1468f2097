/* What a Git command would do to its repository as it is now, and the verdict on that. */
#include "daemon/permission/shell/git_prospect.h"

#include "common/path.h"
#include "daemon/permission/shell/name_index.h"
#include "daemon/permission/shell/programs.h"
#include "daemon/permission/verdict.h"

static void see_commit(struct prospect *p)
{
	const char *ref = prospect_branch(p);
	prospect_move_ref(p, ref);
	prospect_move_head(p, prospect_head(p), ref);
	p->course->committed = true;
}

static void see_creation(struct prospect *p)
{
	p->course->made_repository = true;
}

static void see_nothing(UNUSED struct prospect *p)
{
}

/* Of any other verb, nothing is known but that it may change anything. */
static void see_unknown(struct prospect *p)
{
	p->course->work_exposed = true;
	prospect_move_head(p, NULL, NULL);
	prospect_move_ref(p, NULL);
}

static void see_rewriter(struct prospect *p)
{
	prospect_doubt(p, NULL);
	see_unknown(p);
}

static const struct verb {
	const char *names;
	void (*see)(struct prospect *p);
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

void git_course_see_other(struct git_course *c, const struct run *run)
{
	c->redirected =
		c->redirected || args_match(run->assignments, redirecting) ||
		(among("export env declare", run->program) && args_match(run->args, redirecting));
	c->work_exposed = c->work_exposed || (!run->hands_over && !programs_only_reads(run));
}

static void refuse(const struct prospect *p, const struct gate *g, const char *piece,
		   struct verdict *v)
{
	AUTO(buf) struct buf why = { 0 };
	buf_add_str(&why, "Git would stop half way, because the sandbox keeps it from writing: ");
	git_paths_name(&p->closed, &why);
	buf_printf(&why, ". %.200s %s. Nothing was run. ", p->closed.items[0], p->obstacle);
	const char *workspace = g->invocation->directory, *top = p->repo.worktree;
	if (p->remedy)
		buf_add_str(&why, p->remedy);
	else if (!str_eq(workspace, top) && path_within(workspace, top) &&
		 str_after(p->obstacle, "is outside"))
		buf_printf(&why, "Start Zuno in %s, or have the user run the command outside Zuno.",
			   top);
	else
		buf_add_str(&why, "Have the user run the command outside Zuno.");
	verdict_add_guard(v, g, ACTION_DENY, "shell", piece, why.data);
}

static void forecast(struct prospect *p, struct git_facts *facts, const struct run *run)
{
	const struct verb *verb = FIND_ROW(verbs, p->git->verb);
	void (*see)(struct prospect *) = verb ? verb->see : see_unknown;
	p->source.directory = arena_take(p->arena, git_line_directory(p->git, run));
	bool told = *p->source.directory == '/' && !p->course->redirected &&
		    !args_match(run->assignments, redirecting) &&
		    !OPTION(&p->git->global, NULL,
			    "work-tree namespace bare literal-pathspecs glob-pathspecs "
			    "noglob-pathspecs icase-pathspecs");
	if (facts && told && see != see_nothing &&
	    git_facts_repo(facts, p->source.directory, &p->repo))
		p->source.facts = facts;
	p->minds_writes = p->minds_writes && p->source.facts;
	p->is_new = facts && told && !p->source.facts && p->course->made_repository;
	AUTO(mem) char *place = p->is_new ? git_facts_place(facts, p->source.directory, ".") : NULL;
	bool holds_nothing = place && !prospect_exists(place, ".") && !p->course->work_exposed &&
			     see != history_push;
	see(p);
	p->loss = holds_nothing ? NULL : p->loss;
	if (strchr(p->git->verb, *HOLE))
		prospect_doubt(p, NULL);
}

static void drop_prospect(struct prospect *p)
{
	drop_git_repo(&p->repo);
	drop_strv(&p->closed);
}

/* After a `cd` that may not have happened, the command may run somewhere else. */
static const char *loss_elsewhere(const struct prospect *likeliest, struct git_facts *facts,
				  const struct run *run)
{
	for (size_t i = 1; i < run->place.count; i++) {
		struct run there = *run;
		there.place = (struct place){ { run->place.directories[i] }, 1 };
		AUTO(git_course) struct git_course course = { 0 };
		AUTO(prospect)
		struct prospect p = { likeliest->git, &course, run->arena, .minds_losses = true };
		forecast(&p, facts, &there);
		if (p.loss_is_certain)
			return p.loss;
	}
	return NULL;
}

void git_forecast_judge(struct git_course *c, const struct gate *g, struct git_facts *facts,
			const struct run *run, const struct git_line *git, struct verdict *v)
{
	/* An alias is judged as what it stands for. */
	if (git->dry || (!git_is_verb(git->verb) && !strchr(git->verb, *HOLE)))
		return;
	facts = v->action == ACTION_DENY ? NULL : facts;
	AUTO(prospect)
	struct prospect p = { git, c, run->arena, .minds_losses = g->mode != PERMISSION_ALLOW_ALL,
			      .minds_writes = !g->native };
	forecast(&p, facts, run);
	if (p.closed.count && run->basis != BASIS_GUESSED)
		refuse(&p, g, run->written, v);
	else if (p.closed.count)
		prospect_doubt(&p, NULL);
	const char *loss = p.loss ?: p.minds_losses ? loss_elsewhere(&p, facts, run) : NULL;
	if (loss)
		verdict_add_loss(v, g, run->written, loss);
}

void drop_git_course(struct git_course *c)
{
	free(c->worktree);
	free(c->head);
	free(c->branch);
	drop_strv(&c->moved);
	drop_strv(&c->dropped);
	drop_strv(&c->deleted_on_remote);
}
