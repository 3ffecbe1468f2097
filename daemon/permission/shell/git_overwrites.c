/* The forecast for Git commands that give files the content of a commit or of the index. */
#include "daemon/permission/shell/git_prospect.h"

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

static const struct git_answer *diff(const struct prospect *p, const struct overwrite *o,
				     const char *const *words)
{
	return git_paths_diff(p->source, words, &o->paths->items);
}

static bool add_diff(const struct prospect *p, const struct overwrite *o, const char *const *words,
		     struct strv *out)
{
	const struct git_answer *names = diff(p, o, words);
	strv_extend(out, names->items.items);
	return names->ok;
}

/* Git does not look at a file that is marked --assume-unchanged, which `ls-files -v` tags in lower
 * case. Nor is what submodules hold looked at here. */
static bool overlooks_changes(const struct prospect *p, const struct overwrite *o)
{
	const struct strv *paths = &o->paths->items;
	const struct git_answer *entries = git_paths_ask(
		p->source, WORDS("ls-files", "-z", "-v", "--", paths->count ? NULL : ":/"), paths);
	STRV_EACH (entry, &entries->items)
		if (islower((unsigned char)*entry))
			return true;
	if (!p->source.facts || !prospect_exists(p->repo.worktree, ".gitmodules"))
		return false;
	const struct git_answer *recurses =
		git_paths_ask(p->source, WORDS("config", "--bool", "submodule.recurse"), NULL);
	return HAS(NULL, "recurse-submodules") || strv_has(&recurses->items, "true");
}

/* The files that hold something of which Git has no other copy. A deleted one holds nothing. */
static bool find_unsaved(const struct prospect *p, const struct overwrite *o, struct strv *out)
{
	AUTO(strv) struct strv edited = { 0 };
	bool told = add_diff(p, o, WORDS("--diff-filter=d"), &edited);
	/* To take one side of a conflict is how it is resolved. */
	if (edited.count && o->from_index && HAS("23", "ours theirs"))
		git_paths_select(&edited, false, &diff(p, o, WORDS("--diff-filter=U"))->items, out);
	else
		strv_extend(out, edited.items);
	if (!o->from_index && !o->keeps_index)
		told = add_diff(p, o, WORDS("--cached", "--diff-filter=d", "HEAD"), out) && told;
	return told && !p->course->work_exposed && !overlooks_changes(p, o);
}

static bool find_changed(const struct prospect *p, const struct overwrite *o, const char *commit,
			 struct strv *out)
{
	const char *filter = o->overlays ? "--diff-filter=a" : "--diff-filter=x";
	return add_diff(p, o, WORDS(filter, commit), out) &&
	       (o->keeps_index || add_diff(p, o, WORDS(filter, "--cached", commit), out));
}

static void judge_losses(struct prospect *p, const struct overwrite *o, const char *commit)
{
	AUTO(strv) struct strv unsaved = { 0 }, changed = { 0 }, lost = { 0 };
	if (!find_unsaved(p, o, &unsaved) || (!o->from_index && !commit))
		prospect_may_lose(p, UNCOMMITTED);
	if (commit && unsaved.count && find_changed(p, o, commit, &changed))
		git_paths_select(&unsaved, true, &changed, &lost);
	else
		strv_extend(&lost, unsaved.items);
	prospect_loses(p, UNCOMMITTED, &lost);
	if (!commit)
		return;
	/* Where the commit has a file and the index none, something may be in the way. */
	AUTO(strv) struct strv missing = { 0 }, untracked = { 0 };
	if (!add_diff(p, o, WORDS("--cached", "--diff-filter=D", commit), &missing))
		prospect_may_lose(p, UNTRACKED);
	STRV_EACH (name, &missing)
		if (prospect_exists(p->repo.worktree, name) || errno == ENOTDIR)
			strv_add(&untracked, name);
	prospect_loses(p, UNTRACKED, &untracked);
}

/* A reset goes by the time stamps in the index, and writes a file that was only touched, too. */
static void foresee_refreshes(struct prospect *p)
{
	prospect_writes(p, git_paths_ask(p->source,
					 WORDS("diff-files", "-z", "--name-only",
					       "--ignore-submodules=all"),
					 NULL));
	if (p->closed.count)
		p->remedy =
			"They are unchanged but for their time stamps, so run `git update-index "
			"--refresh` in a call of its own, and try again.";
}

static bool foresee_writes(struct prospect *p, const struct overwrite *o, const char *commit)
{
	struct git_answer changed = { 0 };
	const char *head = prospect_head(p);
	if (!o->paths->exact || (!o->from_index && !commit))
		return false;
	if (p->course->files_changed || p->course->work_exposed) {
		if (commit && head && !o->overlays && !str_eq(o->revision, "HEAD"))
			prospect_writes(p, diff(p, o, WORDS(head, commit)));
		return false;
	}
	changed.ok = o->from_index ? add_diff(p, o, WORDS(NULL), &changed.items)
				   : find_changed(p, o, commit, &changed.items);
	prospect_writes(p, &changed);
	if (o->paths == &whole_tree && !p->closed.count)
		foresee_refreshes(p);
	drop_strv(&changed.items);
	return changed.ok;
}

/* Wherever the line takes HEAD first, what is unsaved now is all that a return to it can lose. */
static void overwrite(struct prospect *p, const struct overwrite *o)
{
	const char *commit = str_eq(o->revision, "HEAD") ? "HEAD" : prospect_commit(p, o->revision);
	if (p->minds_losses)
		judge_losses(p, o, commit);
	if (p->minds_writes && !foresee_writes(p, o, commit))
		prospect_doubt(p, NULL);
	p->course->files_changed |= !o->from_index && !str_eq(o->revision, "HEAD");
}

/* Unless it is forced, Git itself refuses to overwrite work. */
static void change_tree(struct prospect *p, const char *revision, bool forced)
{
	if (forced) {
		overwrite(p, &(struct overwrite){ &whole_tree, .revision = revision });
		return;
	}
	if (!p->minds_writes || str_eq(revision, "HEAD"))
		return;
	const char *head = prospect_head(p), *commit = prospect_commit(p, revision);
	if (!head || !commit ||
	    !prospect_writes(p, git_paths_diff(p->source, WORDS(head, commit), NULL)) ||
	    p->course->committed)
		prospect_doubt(p, NULL);
}

/* A name that only one remote has a branch of stands for that branch. */
static const char *guess_revision(struct prospect *p, const char *name)
{
	if (!name || prospect_commit(p, name) || HAS(NULL, "no-guess"))
		return name;
	const char *pattern = ARENA_FORMAT(p->arena, "refs/remotes/*/%s", name);
	const struct strv *found =
		&git_paths_ask(p->source, WORDS("for-each-ref", "--format=%(refname)", pattern),
			       NULL)
			 ->items;
	return found->count == 1 && !strpbrk(name, "*?[") ? found->items[0] : name;
}

/* What HEAD is after a switch to `name`, which Git took for `revision`. */
static const char *ref_after(struct prospect *p, const char *name, const char *revision)
{
	if (HAS("d", "detach"))
		return "HEAD";
	if (!name || HAS("t", "track") || *name == '-' || *name == '@')
		return NULL;
	const char *ref = ARENA_FORMAT(p->arena, "refs/heads/%s", name);
	return revision != name || git_repo_has_ref(&p->repo, ref) ||
			       strv_has(&p->course->moved, ref)
		       ? ref
		       : "HEAD";
}

static void switch_branch(struct prospect *p, const struct flag *create, bool replaces)
{
	const char *name = prospect_operand(p, 0, "HEAD");
	const char *revision = create || str_eq(name, "HEAD") ? name : guess_revision(p, name);
	bool stays = str_eq(revision, "HEAD");
	change_tree(p, revision, HAS("f", "force discard-changes"));
	const char *commit = stays ? prospect_head(p) : prospect_commit(p, revision);
	if (!stays)
		history_leave_head(p, commit);
	const char *ref = NULL, *made = create ? prospect_word(&create->value) : NULL;
	if (made)
		ref = ARENA_FORMAT(p->arena, "refs/heads/%s", made);
	else if (!create && p->source.facts)
		ref = stays && !HAS("d", "detach") ? prospect_branch(p)
						   : ref_after(p, name, revision);
	if (replaces)
		history_replace_branch(p, made, revision);
	else if (create)
		prospect_move_ref(p, ref);
	bool committed = stays && p->course->committed;
	bool files_changed = !stays || p->course->files_changed;
	prospect_move_head(p, commit, ref);
	p->course->committed = committed;
	p->course->files_changed = files_changed;
}

void overwrite_switch(struct prospect *p)
{
	/* Unlike that of checkout, this --orphan removes every tracked file. */
	if (HAS(NULL, "orphan") && p->minds_writes)
		prospect_writes(p,
				git_paths_ask(p->source,
					      WORDS("ls-files", "-z", "--full-name", ":/"), NULL));
	switch_branch(p, HAS("cC", "create orphan"), HAS("C", NULL));
}

static bool looks_like_path(const struct prospect *p, const char *word)
{
	AUTO(mem)
	char *place = p->source.facts ? git_facts_place(p->source.facts, p->source.directory, ".")
				      : xstrdup(p->source.directory);
	return *word == '.' || *word == ':' || str_ends(word, "/") || strpbrk(word, "*?" HOLE) ||
	       (*place == '/' && prospect_exists(place, word));
}

static void check_out_paths(struct prospect *p, bool has_revision)
{
	AUTO(pathspecs) struct pathspecs paths = prospect_pathspecs(p, has_revision);
	overwrite(p, &(struct overwrite){ &paths, !has_revision,
					  has_revision ? prospect_operand(p, 0, NULL) : NULL,
					  .overlays = !HAS(NULL, "no-overlay") });
}

/* Without `--`, Git takes the first operand for a revision if it is one, and for a path if not. */
void overwrite_checkout(struct prospect *p)
{
	const struct options *o = &p->git->options;
	const struct flag *create = HAS("bB", "orphan");
	const char *first = prospect_operand(p, 0, NULL);
	bool picks = HAS("p", "patch pathspec-from-file");
	if (o->has_dashes ? o->operands.count > o->before_dashes : o->operands.count > 1 || picks) {
		bool is_revision =
			o->has_dashes ? o->before_dashes : prospect_commit(p, first) != NULL;
		if (!o->has_dashes && o->operands.count && !is_revision &&
		    !(first && looks_like_path(p, first)))
			prospect_may_lose(p, UNCOMMITTED);
		check_out_paths(p, is_revision);
		return;
	}
	bool may_be_path = o->operands.count && !o->has_dashes && !create &&
			   !HAS("dt", "detach track") &&
			   !prospect_commit(p, guess_revision(p, first));
	if (may_be_path && looks_like_path(p, options_operand(o, 0))) {
		check_out_paths(p, false);
		if (first)
			return;
	}
	switch_branch(p, create, HAS("B", NULL));
}

void overwrite_restore(struct prospect *p)
{
	bool staged = HAS("S", "staged");
	if (staged && !HAS("W", "worktree")) {
		p->course->work_exposed = true;
		return;
	}
	const struct flag *source = HAS("s", "source");
	const char *revision = source ? prospect_word(&source->value) : staged ? "HEAD" : NULL;
	AUTO(pathspecs) struct pathspecs paths = prospect_pathspecs(p, 0);
	overwrite(p, &(struct overwrite){ &paths, !source && !staged, revision, !staged,
					  HAS(NULL, "overlay") });
	p->course->work_exposed |= source && !staged;
}

void overwrite_reset(struct prospect *p)
{
	const char *revision = prospect_operand(p, 0, "HEAD"), *ref = prospect_branch(p);
	/* The other kinds keep what the commits held, as changes to the files. */
	if (!HAS(NULL, "hard keep merge")) {
		p->course->work_exposed = true;
		prospect_move_head(p, NULL, ref);
		prospect_move_ref(p, ref);
		return;
	}
	if (HAS(NULL, "merge") && p->minds_losses) {
		const struct git_answer *staged = git_paths_diff(
			p->source, WORDS("--cached", "--diff-filter=du", "HEAD"), NULL);
		prospect_loses(p, UNCOMMITTED, &staged->items);
	}
	change_tree(p, revision, HAS(NULL, "hard"));
	/* It names no file, and is there to discard whatever it finds. */
	if (HAS(NULL, "hard"))
		prospect_may_lose(p, UNCOMMITTED);
	if (HAS(NULL, "merge"))
		prospect_doubt(p, NULL);
	if (str_eq(revision, "HEAD"))
		return;
	const char *commit = prospect_commit(p, revision);
	history_replace(p, ref, revision);
	prospect_move_head(p, commit, ref);
}

void overwrite_read_tree(struct prospect *p)
{
	size_t count = p->git->options.operands.count;
	if (HAS("u", NULL))
		change_tree(p, count == 1 ? prospect_operand(p, 0, NULL) : NULL,
			    HAS(NULL, "reset"));
	p->course->work_exposed = true;
}

void overwrite_checkout_index(struct prospect *p)
{
	AUTO(pathspecs) struct pathspecs paths = prospect_pathspecs(p, 0);
	paths.exact &= paths.items.count > 0;
	if (HAS("f", "force") && HAS(NULL, "prefix"))
		prospect_may_lose(p, UNCOMMITTED);
	else if (HAS("f", "force"))
		overwrite(p, &(struct overwrite){ &paths, .from_index = true });
}

bool overwrite_find_unsaved(const struct prospect *p, const struct pathspecs *paths,
			    struct strv *out)
{
	return find_unsaved(p, &(struct overwrite){ .paths = paths }, out);
}
