/* The forecast for Git commands that bring changes into the files. They discard no work, and what
 * they write is known only roughly, so their result is checked as well. */
#include "daemon/permission/shell/git_prospect.h"

#include "common/path.h"

#define RESUMES HAS(NULL, "continue skip abort quit")

static void write_difference(struct prospect *p, const char *from, const char *to)
{
	if (p->minds_writes && from && to)
		prospect_writes(p, git_paths_diff(p->source, WORDS(from, to), NULL));
}

/* The files that some commits change, or the commits of ranges. */
static void write_commits(struct prospect *p, const struct strv *revisions)
{
	prospect_writes(p, git_paths_ask(p->source,
					 WORDS("log", "-z", "--no-walk", "--format=", "--name-only",
					       "--no-renames", "--diff-merges=first-parent",
					       "--ignore-submodules=all"),
					 revisions));
}

static const char *commit_to_write(struct prospect *p, const char *revision)
{
	return p->minds_writes && prospect_head(p) ? prospect_commit(p, revision) : NULL;
}

/* HEAD's branch gains commits, or its files gain changes. */
static void conclude(struct prospect *p, const char *incoming)
{
	const char *ref = prospect_branch(p);
	prospect_doubt(p, incoming);
	prospect_move_ref(p, ref);
	prospect_move_head(p, NULL, ref);
}

/* A change that HEAD has too is not written again. */
static void write_merge(struct prospect *p, const char *revision)
{
	const char *head = prospect_head(p), *commit = commit_to_write(p, revision);
	if (!commit)
		return;
	const char *range = ARENA_FORMAT(p->arena, "%s...%s", head, commit);
	AUTO(strv) struct strv written = { 0 };
	git_paths_select(&git_paths_diff(p->source, WORDS(range), NULL)->items, true,
			 &git_paths_diff(p->source, WORDS(head, commit), NULL)->items, &written);
	prospect_writes(p, &(struct git_answer){ true, written });
}

/* The changed files, which are put away. */
static void write_changed(struct prospect *p, const struct pathspecs *paths, bool staged_only)
{
	if (!p->minds_writes || p->course->files_changed || !paths->exact)
		return;
	prospect_writes(p, git_paths_diff(p->source, WORDS("--cached", "HEAD"), &paths->items));
	if (!staged_only)
		prospect_writes(p, git_paths_diff(p->source, WORDS(NULL), &paths->items));
}

static void write_autostash(struct prospect *p)
{
	if (HAS(NULL, "autostash"))
		write_changed(p, &(struct pathspecs){ .exact = true }, false);
}

static bool keeps_ours(const struct prospect *p)
{
	const struct flag *strategy = HAS("s", "strategy");
	return strategy && str_eq(strategy->value.text, "ours");
}

void merge_merge(struct prospect *p)
{
	if (RESUMES || keeps_ours(p)) {
		conclude(p, NULL);
		return;
	}
	write_autostash(p);
	for (size_t i = 0; !i || i < p->git->options.operands.count; i++) {
		const char *revision = prospect_operand(p, i, "@{upstream}");
		write_merge(p, revision);
		prospect_doubt(p, str_eq(revision, "-") ? NULL : revision);
	}
	conclude(p, NULL);
}

/* Git checks out the new base and replays the branch on it, unless the branch is on it already. */
static void write_rebase(struct prospect *p, const char *upstream, const char *onto,
			 const char *branch, bool forced)
{
	const char *head = prospect_head(p), *base = commit_to_write(p, onto);
	const char *tip = str_eq(branch, "HEAD") ? head : commit_to_write(p, branch);
	if (!base || !tip)
		return;
	const struct git_answer *ahead = git_paths_ask(
		p->source, WORDS("rev-list", "--max-count=1", base, "--not", tip, "--"), NULL);
	if (!ahead->items.count && !forced) {
		write_difference(p, head, tip);
		return;
	}
	write_difference(p, head, base);
	const char *since = commit_to_write(p, upstream);
	if (since)
		prospect_writes(p,
				git_paths_diff(p->source,
					       WORDS(ARENA_FORMAT(p->arena, "%s...%s", since, tip)),
					       NULL));
}

void merge_rebase(struct prospect *p)
{
	const struct flag *onto = HAS(NULL, "onto");
	const char *upstream = prospect_operand(p, 0, "@{upstream}");
	if (!RESUMES && !HAS(NULL, "edit-todo root keep-base")) {
		write_autostash(p);
		write_rebase(p, upstream, onto ? prospect_word(&onto->value) : upstream,
			     prospect_operand(p, 1, "HEAD"),
			     onto || HAS("f", "force-rebase no-ff"));
	}
	if (RESUMES || p->git->options.operands.count > 1)
		prospect_move_head(p, NULL, NULL);
	conclude(p, NULL);
}

/* What was fetched last is the least that it will bring. */
void merge_pull(struct prospect *p)
{
	const char *remote = prospect_operand(p, 0, NULL), *branch = prospect_operand(p, 1, NULL);
	const char *known = p->git->options.operands.count < 2 ? "@{upstream}" : NULL;
	if (remote && branch)
		known = str_eq(remote, ".")
				? branch
				: ARENA_FORMAT(p->arena, "refs/remotes/%s/%s", remote, branch);
	write_autostash(p);
	if (p->git->rewrites)
		write_rebase(p, known, known, "HEAD", false);
	else if (!keeps_ours(p))
		write_merge(p, known);
	conclude(p, keeps_ours(p) ? NULL : "FETCH_HEAD");
}

void merge_pick(struct prospect *p)
{
	AUTO(strv) struct strv revisions = { 0 };
	for (size_t i = 0; p->minds_writes && i < p->git->options.operands.count; i++) {
		const char *word = prospect_operand(p, i, NULL);
		bool is_range = word && (strstr(word, "..") || *word == '^');
		const char *revision = !is_range ? prospect_commit(p, word)
				       : p->course->head_moved && strstr(word, "HEAD") ? NULL
										       : word;
		if (revision)
			strv_add(&revisions, revision);
	}
	if (revisions.count && revisions.count == p->git->options.operands.count) {
		strv_add(&revisions, "--");
		write_commits(p, &revisions);
	}
	conclude(p, NULL);
}

/* `git apply --numstat` prints `ADDED<TAB>REMOVED<TAB>NAME`, and reads a mailbox as well. Below the
 * top it leaves out the files elsewhere, as `git apply` does and `git am` does not. */
void merge_patch(struct prospect *p)
{
	bool commits = str_eq(p->git->verb, "am");
	AUTO(pathspecs) struct pathspecs files = prospect_pathspecs(p, 0);
	struct git_source source = p->source;
	for (size_t i = 0; commits && p->minds_writes && i < files.items.count; i++)
		free(TAKE(files.items.items[i], path_join(source.directory, files.items.items[i])));
	if (commits && p->minds_writes && path_within(source.directory, p->repo.worktree))
		source.directory = p->repo.worktree;
	if (p->minds_writes && files.exact && files.items.count &&
	    !HAS("p", "cached directory include exclude")) {
		const struct git_answer *lines = git_paths_ask(
			source, WORDS("apply", "--numstat", "-z", "--"), &files.items);
		STRV_EACH (line, &lines->items) {
			const char *name = line + strspn(line, "0123456789-");
			name += *name == '\t';
			name += strspn(name, "0123456789-");
			if (*name == '\t' && name[1])
				prospect_write(p, name + 1);
		}
	}
	if (commits)
		conclude(p, NULL);
	else
		p->course->work_exposed = p->course->files_changed = true;
}

static void write_stashed(struct prospect *p, const char *name, bool from_base)
{
	if (name && !name[strspn(name, "0123456789")])
		name = ARENA_FORMAT(p->arena, "stash@{%s}", name);
	const char *stash = p->minds_writes ? prospect_commit(p, name) : NULL;
	if (!stash)
		return;
	const char *base = ARENA_FORMAT(p->arena, "%s^1", stash);
	const char *untracked = ARENA_FORMAT(p->arena, "%s^3", stash);
	if (from_base)
		write_difference(p, prospect_head(p), base);
	write_difference(p, base, stash);
	prospect_writes(p, git_paths_ask(p->source,
					 WORDS("ls-tree", "-z", "-r", "--name-only", "--full-tree",
					       untracked),
					 NULL));
}

static void write_stashing(struct prospect *p, const char *action)
{
	size_t first = str_eq(action, "save") ? SIZE_MAX : str_eq(action, "push");
	AUTO(pathspecs) struct pathspecs paths = prospect_pathspecs(p, first);
	write_changed(p, &paths, HAS("S", "staged"));
	if (!p->minds_writes || p->course->files_changed || !paths.exact ||
	    !HAS("ua", "include-untracked all"))
		return;
	if (!paths.items.count)
		strv_add(&paths.items, ":/");
	const char *ignored = HAS("a", "all") ? "--others" : "--exclude-standard";
	prospect_writes(
		p, git_paths_ask(p->source,
				 WORDS("ls-files", "-z", "--full-name", "--others", ignored, "--"),
				 &paths.items));
}

void merge_stash(struct prospect *p)
{
	const struct options *o = &p->git->options;
	const char *action = o->has_dashes && !o->before_dashes ? "" : options_operand(o, 0);
	bool branches = str_eq(action, "branch");
	if (among("drop clear", action)) {
		prospect_may_lose(p, "stashed changes");
	} else if (branches || among("pop apply", action)) {
		write_stashed(p, prospect_operand(p, 1 + branches, "stash@{0}"), branches);
		prospect_doubt(p, NULL);
		p->course->work_exposed = true;
	} else if (!among("create store", action)) {
		write_stashing(p, action);
		prospect_doubt(p, NULL);
	}
	if (branches)
		prospect_move_head(p, NULL, NULL);
	prospect_move_ref(p, "refs/stash");
	p->course->files_changed = true;
}

/* Git goes to the commit half way between the bad one and the good ones, unless that is the bad
 * one.
 */
static void write_bisection(struct prospect *p, const char *bad, const char *good, bool resumes)
{
	bad = commit_to_write(p, bad);
	good = commit_to_write(p, good);
	if (!bad || (!good && !resumes))
		return;
	const char *earlier = resumes ? "--glob=refs/bisect/good-*" : good;
	const struct git_answer *middle = git_paths_ask(
		p->source,
		WORDS("rev-list", "--bisect", bad, "--not", earlier, good ?: earlier, "--"), NULL);
	if (middle->items.count && !str_eq(middle->items.items[0], bad))
		write_difference(p, prospect_head(p), middle->items.items[0]);
}

void merge_bisect(struct prospect *p)
{
	const struct options *o = &p->git->options;
	const char *action = options_operand(o, 0), *first = prospect_operand(p, 1, "HEAD");
	bool plain = p->minds_writes && !p->course->head_moved && !o->flag_count &&
		     !o->has_dashes && !prospect_exists(p->repo.git_dir, "BISECT_HEAD");
	if (plain && str_eq(action, "start") && o->operands.count == 3)
		write_bisection(p, first, prospect_operand(p, 2, NULL), false);
	else if (plain && str_eq(action, "good") && o->operands.count < 3)
		write_bisection(p, "refs/bisect/bad", first, true);
	else if (plain && str_eq(action, "bad") &&
		 prospect_exists(p->repo.git_dir, "BISECT_EXPECTED_REV"))
		write_bisection(p, first, NULL, true);
	prospect_doubt(p, NULL);
	prospect_move_head(p, NULL, NULL);
}
