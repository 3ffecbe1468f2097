/* The forecast for Git commands that give files the content of a commit or of the index. */
#include "daemon/permission/shell/git/forecast.h"

#include <ctype.h>
#include <errno.h>

/* Files are given the content that they have in a commit or the index. */
struct overwrite {
	const struct pathspecs *paths;
	bool from_index;
	const char *revision; /* NULL if it is not known */
	bool keeps_index;
	bool overlays; /* files that the source lacks stay */
};

static const struct pathspecs whole_tree = { .exact = true };

static bool add_diff(const struct forecast *f, const struct overwrite *o, const char *const *words,
		     struct strv *out)
{
	const struct git_answer *names = git_diff(f->source, words, &o->paths->items);
	strv_extend(out, names->items.items);
	return names->ok;
}

/* Git does not look at a file that is marked --assume-unchanged, which `ls-files -v` tags in lower
 * case. Nor is what submodules hold looked at here. */
static bool overlooks_changes(const struct forecast *f, const struct overwrite *o)
{
	const struct strv *paths = &o->paths->items;
	const struct git_answer *entries =
		ASK(paths, "ls-files", "-z", "-v", "--", paths->count ? NULL : ":/");
	STRV_EACH (entry, &entries->items)
		if (islower((unsigned char)*entry))
			return true;
	if (!f->source.facts || !file_exists(f->repo.worktree, ".gitmodules"))
		return false;
	const struct git_answer *recurses = ASK(NULL, "config", "--bool", "submodule.recurse");
	return HAS(NULL, "recurse-submodules") || strv_has(&recurses->items, "true");
}

/* The files that hold something of which Git has no other copy. A deleted one holds nothing. */
static bool find_unsaved(const struct forecast *f, const struct overwrite *o, struct strv *out)
{
	AUTO(strv) struct strv edited = { 0 };
	bool told = add_diff(f, o, WORDS("--diff-filter=d"), &edited);
	/* To take one side of a conflict is how it is resolved. */
	if (edited.count && o->from_index && HAS("23", "ours theirs"))
		git_paths_select(&edited, false, &DIFF(&o->paths->items, "--diff-filter=U")->items,
				 out);
	else
		strv_extend(out, edited.items);
	if (!o->from_index && !o->keeps_index)
		told = add_diff(f, o, WORDS("--cached", "--diff-filter=d", "HEAD"), out) && told;
	return told && !f->earlier->work_exposed && !overlooks_changes(f, o);
}

static bool find_changed(const struct forecast *f, const struct overwrite *o, const char *commit,
			 struct strv *out)
{
	const char *filter = o->overlays ? "--diff-filter=a" : "--diff-filter=x";
	return add_diff(f, o, WORDS(filter, commit), out) &&
	       (o->keeps_index || add_diff(f, o, WORDS(filter, "--cached", commit), out));
}

static void judge_losses(struct forecast *f, const struct overwrite *o, const char *commit)
{
	AUTO(strv) struct strv unsaved = { 0 }, changed = { 0 }, lost = { 0 };
	if (!find_unsaved(f, o, &unsaved) || (!o->from_index && !commit))
		forecast_may_lose(f, UNCOMMITTED);
	if (commit && unsaved.count && find_changed(f, o, commit, &changed))
		git_paths_select(&unsaved, true, &changed, &lost);
	else
		strv_extend(&lost, unsaved.items);
	forecast_loses(f, UNCOMMITTED, &lost);
	if (!commit)
		return;
	/* Where the commit has a file and the index none, something may be in the way. */
	AUTO(strv) struct strv missing = { 0 }, untracked = { 0 };
	if (!add_diff(f, o, WORDS("--cached", "--diff-filter=D", commit), &missing))
		forecast_may_lose(f, UNTRACKED);
	STRV_EACH (name, &missing)
		if (file_exists(f->repo.worktree, name) || errno == ENOTDIR)
			strv_add(&untracked, name);
	forecast_loses(f, UNTRACKED, &untracked);
}

/* A reset goes by the time stamps in the index, and writes a file that was only touched, too. */
static void foresee_refreshes(struct forecast *f)
{
	forecast_writes(f, ASK(NULL, "diff-files", "-z", "--name-only", "--ignore-submodules=all"));
	if (f->unwritable.count)
		f->remedy =
			"They are unchanged but for their time stamps, so run `git update-index "
			"--refresh` in a call of its own, and try again.";
}

static bool foresee_writes(struct forecast *f, const struct overwrite *o, const char *commit)
{
	struct git_answer changed = { 0 };
	const char *head = forecast_head(f);
	if (!o->paths->exact || (!o->from_index && !commit))
		return false;
	if (f->earlier->files_changed || f->earlier->work_exposed) {
		if (commit && head && !o->overlays && !str_eq(o->revision, "HEAD"))
			forecast_writes(f, DIFF(&o->paths->items, head, commit));
		return false;
	}
	changed.ok = o->from_index ? add_diff(f, o, WORDS(NULL), &changed.items)
				   : find_changed(f, o, commit, &changed.items);
	forecast_writes(f, &changed);
	if (o->paths == &whole_tree && !f->unwritable.count)
		foresee_refreshes(f);
	drop_strv(&changed.items);
	return changed.ok;
}

/* "HEAD" is not followed through the line: wherever HEAD has gone by then, restoring files from it
 * can lose only what is unsaved now. */
static void overwrite(struct forecast *f, const struct overwrite *o)
{
	const char *commit = str_eq(o->revision, "HEAD") ? "HEAD" : forecast_commit(f, o->revision);
	if (f->checks_losses)
		judge_losses(f, o, commit);
	if (f->checks_writes && !foresee_writes(f, o, commit))
		forecast_recheck(f, NULL);
	f->earlier->files_changed |= !o->from_index && !str_eq(o->revision, "HEAD");
}

/* Unless it is forced, Git itself refuses to overwrite work. */
static void change_tree(struct forecast *f, const char *revision, bool forced)
{
	if (forced) {
		overwrite(f, &(struct overwrite){ &whole_tree, .revision = revision });
		return;
	}
	if (!f->checks_writes || str_eq(revision, "HEAD"))
		return;
	const char *head = forecast_head(f), *commit = forecast_commit(f, revision);
	if (!head || !commit || !forecast_writes(f, DIFF(NULL, head, commit)) ||
	    f->earlier->committed)
		forecast_recheck(f, NULL);
}

/* A name that only one remote has a branch of stands for that branch. */
static const char *guess_revision(struct forecast *f, const char *name)
{
	if (!name || forecast_commit(f, name) || HAS(NULL, "no-guess"))
		return name;
	const char *pattern = ARENA_FORMAT(f->arena, "refs/remotes/*/%s", name);
	const struct strv *found =
		&ASK(NULL, "for-each-ref", "--format=%(refname)", pattern)->items;
	return found->count == 1 && !strpbrk(name, "*?[") ? found->items[0] : name;
}

/* What HEAD is after a switch to `name`, which Git took for `revision`. */
static const char *ref_after(struct forecast *f, const char *name, const char *revision)
{
	if (HAS("d", "detach"))
		return "HEAD";
	if (!name || HAS("t", "track") || *name == '-' || *name == '@')
		return NULL;
	const char *ref = ARENA_FORMAT(f->arena, "refs/heads/%s", name);
	return revision != name || git_repo_has_ref(&f->repo, ref) ||
			       strv_has(&f->earlier->moved, ref)
		       ? ref
		       : "HEAD";
}

static void switch_branch(struct forecast *f, const struct flag *create, bool replaces)
{
	const char *name = forecast_operand(f, 0, "HEAD");
	const char *revision = create || str_eq(name, "HEAD") ? name : guess_revision(f, name);
	bool stays = str_eq(revision, "HEAD");
	change_tree(f, revision, HAS("f", "force discard-changes"));
	const char *commit = stays ? forecast_head(f) : forecast_commit(f, revision);
	if (!stays)
		history_leave_head(f, commit);
	const char *ref = NULL, *made = create ? forecast_word(&create->value) : NULL;
	if (made)
		ref = ARENA_FORMAT(f->arena, "refs/heads/%s", made);
	else if (!create && f->source.facts)
		ref = stays && !HAS("d", "detach") ? forecast_branch(f)
						   : ref_after(f, name, revision);
	if (replaces)
		history_replace_branch(f, made, revision);
	else if (create)
		forecast_move_ref(f, ref);
	bool committed = stays && f->earlier->committed;
	bool files_changed = !stays || f->earlier->files_changed;
	forecast_move_head(f, commit, ref);
	f->earlier->committed = committed;
	f->earlier->files_changed = files_changed;
}

void overwrite_switch(struct forecast *f)
{
	/* Unlike that of checkout, this --orphan removes every tracked file. */
	if (HAS(NULL, "orphan") && f->checks_writes)
		forecast_writes(f, ASK(NULL, "ls-files", "-z", "--full-name", ":/"));
	switch_branch(f, HAS("cC", "create orphan"), HAS("C", NULL));
}

static bool looks_like_path(const struct forecast *f, const char *word)
{
	AUTO(mem)
	char *place = f->source.facts ? git_facts_place(f->source.facts, f->source.directory, ".")
				      : xstrdup(f->source.directory);
	return *word == '.' || *word == ':' || str_ends(word, "/") || strpbrk(word, "*?" HOLE) ||
	       (*place == '/' && file_exists(place, word));
}

static void check_out_paths(struct forecast *f, bool has_revision)
{
	AUTO(pathspecs) struct pathspecs paths = forecast_pathspecs(f, has_revision);
	overwrite(f, &(struct overwrite){ &paths, !has_revision,
					  has_revision ? forecast_operand(f, 0, NULL) : NULL,
					  .overlays = !HAS(NULL, "no-overlay") });
}

/* Without `--`, Git takes the first operand for a revision if it is one, and for a path if not. */
void overwrite_checkout(struct forecast *f)
{
	const struct options *o = &f->git->options;
	const struct flag *create = HAS("bB", "orphan");
	const char *first = forecast_operand(f, 0, NULL);
	bool picks = HAS("p", "patch pathspec-from-file");
	if (o->has_dashes ? o->operands.count > o->before_dashes : o->operands.count > 1 || picks) {
		bool is_revision =
			o->has_dashes ? o->before_dashes : forecast_commit(f, first) != NULL;
		if (!o->has_dashes && o->operands.count && !is_revision &&
		    !(first && looks_like_path(f, first)))
			forecast_may_lose(f, UNCOMMITTED);
		check_out_paths(f, is_revision);
		return;
	}
	bool may_be_path = o->operands.count && !o->has_dashes && !create &&
			   !HAS("dt", "detach track") &&
			   !forecast_commit(f, guess_revision(f, first));
	if (may_be_path && looks_like_path(f, options_operand(o, 0))) {
		check_out_paths(f, false);
		if (first)
			return;
	}
	switch_branch(f, create, HAS("B", NULL));
}

void overwrite_restore(struct forecast *f)
{
	bool staged = HAS("S", "staged");
	if (staged && !HAS("W", "worktree")) {
		f->earlier->work_exposed = true;
		return;
	}
	const struct flag *source = HAS("s", "source");
	const char *revision = source ? forecast_word(&source->value) : staged ? "HEAD" : NULL;
	AUTO(pathspecs) struct pathspecs paths = forecast_pathspecs(f, 0);
	overwrite(f, &(struct overwrite){ &paths, !source && !staged, revision, !staged,
					  HAS(NULL, "overlay") });
	f->earlier->work_exposed |= source && !staged;
}

void overwrite_reset(struct forecast *f)
{
	const char *revision = forecast_operand(f, 0, "HEAD"), *ref = forecast_branch(f);
	/* The other kinds keep what the commits held, as changes to the files. */
	if (!HAS(NULL, "hard keep merge")) {
		f->earlier->work_exposed = true;
		forecast_move_head(f, NULL, ref);
		forecast_move_ref(f, ref);
		return;
	}
	if (HAS(NULL, "merge") && f->checks_losses) {
		const struct git_answer *staged =
			DIFF(NULL, "--cached", "--diff-filter=du", "HEAD");
		forecast_loses(f, UNCOMMITTED, &staged->items);
	}
	change_tree(f, revision, HAS(NULL, "hard"));
	/* `reset --hard` exists to discard whatever it finds, so it asks even in a clean tree. */
	if (HAS(NULL, "hard"))
		forecast_may_lose(f, UNCOMMITTED);
	if (HAS(NULL, "merge"))
		forecast_recheck(f, NULL);
	if (str_eq(revision, "HEAD"))
		return;
	const char *commit = forecast_commit(f, revision);
	history_replace(f, ref, revision);
	forecast_move_head(f, commit, ref);
}

void overwrite_read_tree(struct forecast *f)
{
	size_t count = f->git->options.operands.count;
	if (HAS("u", NULL))
		change_tree(f, count == 1 ? forecast_operand(f, 0, NULL) : NULL,
			    HAS(NULL, "reset"));
	f->earlier->work_exposed = true;
}

void overwrite_checkout_index(struct forecast *f)
{
	AUTO(pathspecs) struct pathspecs paths = forecast_pathspecs(f, 0);
	paths.exact &= paths.items.count > 0;
	if (HAS("f", "force") && HAS(NULL, "prefix"))
		forecast_may_lose(f, UNCOMMITTED);
	else if (HAS("f", "force"))
		overwrite(f, &(struct overwrite){ &paths, .from_index = true });
}

bool overwrite_find_unsaved(const struct forecast *f, const struct pathspecs *paths,
			    struct strv *out)
{
	return find_unsaved(f, &(struct overwrite){ .paths = paths }, out);
}
