/* The forecast for Git commands that bring changes into the files. They discard no work, and what
 * they write is known only roughly, so their result is checked as well. */
#include "daemon/permission/shell/git/forecast.h"

#include "common/path.h"

#define RESUMES HAS(NULL, "continue skip abort quit")

static void write_difference(struct forecast *f, const char *from, const char *to)
{
	if (f->checks_writes && from && to)
		forecast_writes(f, DIFF(NULL, from, to));
}

static const char *commit_to_write(struct forecast *f, const char *revision)
{
	return f->checks_writes && forecast_head(f) ? forecast_commit(f, revision) : NULL;
}

/* HEAD's branch gains commits, or its files gain changes. */
static void conclude(struct forecast *f, const char *incoming)
{
	const char *ref = forecast_branch(f);
	forecast_recheck(f, incoming);
	forecast_move_ref(f, ref);
	forecast_move_head(f, NULL, ref);
}

/* A change that HEAD has too is not written again. */
static void write_merge(struct forecast *f, const char *revision)
{
	const char *head = forecast_head(f), *commit = commit_to_write(f, revision);
	if (!commit)
		return;
	const char *range = ARENA_FORMAT(f->arena, "%s...%s", head, commit);
	AUTO(strv) struct strv written = { 0 };
	git_paths_select(&DIFF(NULL, range)->items, true, &DIFF(NULL, head, commit)->items,
			 &written);
	forecast_writes(f, &(struct git_answer){ true, written });
}

/* The changed files, which are put away. */
static void write_changed(struct forecast *f, const struct pathspecs *paths, bool staged_only)
{
	if (!f->checks_writes || f->earlier->files_changed || !paths->exact)
		return;
	forecast_writes(f, DIFF(&paths->items, "--cached", "HEAD"));
	if (!staged_only)
		forecast_writes(f, DIFF(&paths->items, NULL));
}

static void write_autostash(struct forecast *f)
{
	if (HAS(NULL, "autostash"))
		write_changed(f, &(struct pathspecs){ .exact = true }, false);
}

static bool keeps_ours(const struct forecast *f)
{
	const struct flag *strategy = HAS("s", "strategy");
	return strategy && str_eq(strategy->value.text, "ours");
}

void merge_merge(struct forecast *f)
{
	if (RESUMES || keeps_ours(f)) {
		conclude(f, NULL);
		return;
	}
	write_autostash(f);
	for (size_t i = 0; !i || i < f->git->options.operands.count; i++) {
		const char *revision = forecast_operand(f, i, "@{upstream}");
		write_merge(f, revision);
		forecast_recheck(f, str_eq(revision, "-") ? NULL : revision);
	}
	conclude(f, NULL);
}

/* Git checks out the new base and replays the branch on it, unless the branch is on it already. */
static void write_rebase(struct forecast *f, const char *upstream, const char *onto,
			 const char *branch, bool forced)
{
	const char *head = forecast_head(f), *base = commit_to_write(f, onto);
	const char *tip = str_eq(branch, "HEAD") ? head : commit_to_write(f, branch);
	if (!base || !tip)
		return;
	const struct git_answer *ahead =
		ASK(NULL, "rev-list", "--max-count=1", base, "--not", tip, "--");
	if (!ahead->items.count && !forced) {
		write_difference(f, head, tip);
		return;
	}
	write_difference(f, head, base);
	const char *since = commit_to_write(f, upstream);
	if (since)
		forecast_writes(f, DIFF(NULL, ARENA_FORMAT(f->arena, "%s...%s", since, tip)));
}

void merge_rebase(struct forecast *f)
{
	const struct flag *onto = HAS(NULL, "onto");
	const char *upstream = forecast_operand(f, 0, "@{upstream}");
	if (!RESUMES && !HAS(NULL, "edit-todo root keep-base")) {
		write_autostash(f);
		write_rebase(f, upstream, onto ? forecast_word(&onto->value) : upstream,
			     forecast_operand(f, 1, "HEAD"),
			     onto || HAS("f", "force-rebase no-ff"));
	}
	if (RESUMES || f->git->options.operands.count > 1)
		forecast_move_head(f, NULL, NULL);
	conclude(f, NULL);
}

/* What a pull will fetch is not known, but it will bring at least what was fetched last time. */
void merge_pull(struct forecast *f)
{
	const char *remote = forecast_operand(f, 0, NULL), *branch = forecast_operand(f, 1, NULL);
	const char *known = f->git->options.operands.count < 2 ? "@{upstream}" : NULL;
	if (remote && branch)
		known = str_eq(remote, ".")
				? branch
				: ARENA_FORMAT(f->arena, "refs/remotes/%s/%s", remote, branch);
	write_autostash(f);
	if (f->git->rewrites)
		write_rebase(f, known, known, "HEAD", false);
	else if (!keeps_ours(f))
		write_merge(f, known);
	conclude(f, keeps_ours(f) ? NULL : "FETCH_HEAD");
}

void merge_pick(struct forecast *f)
{
	AUTO(strv) struct strv revisions = { 0 };
	for (size_t i = 0; f->checks_writes && i < f->git->options.operands.count; i++) {
		const char *word = forecast_operand(f, i, NULL);
		bool is_range = word && (strstr(word, "..") || *word == '^');
		const char *revision = !is_range ? forecast_commit(f, word)
				       : f->earlier->head_moved && strstr(word, "HEAD") ? NULL
											: word;
		if (revision)
			strv_add(&revisions, revision);
	}
	if (revisions.count && revisions.count == f->git->options.operands.count) {
		strv_add(&revisions, "--");
		forecast_writes(f, ASK(&revisions, "log", "-z", "--no-walk",
				       "--format=", "--name-only", "--no-renames",
				       "--diff-merges=first-parent", "--ignore-submodules=all"));
	}
	conclude(f, NULL);
}

/* `git apply --numstat` prints `ADDED<TAB>REMOVED<TAB>NAME`, and reads a mailbox as well. Below the
 * top it leaves out the files elsewhere, as `git apply` does and `git am` does not. */
void merge_patch(struct forecast *f)
{
	bool commits = str_eq(f->git->verb, "am");
	AUTO(pathspecs) struct pathspecs files = forecast_pathspecs(f, 0);
	struct git_source source = f->source;
	for (size_t i = 0; commits && f->checks_writes && i < files.items.count; i++)
		free(TAKE(files.items.items[i], path_join(source.directory, files.items.items[i])));
	if (commits && f->checks_writes && path_within(source.directory, f->repo.worktree))
		source.directory = f->repo.worktree;
	if (f->checks_writes && files.exact && files.items.count &&
	    !HAS("p", "cached directory include exclude")) {
		const struct git_answer *lines =
			git_ask(source, WORDS("apply", "--numstat", "-z", "--"), &files.items);
		STRV_EACH (line, &lines->items) {
			const char *name = line + strspn(line, "0123456789-");
			name += *name == '\t';
			name += strspn(name, "0123456789-");
			if (*name == '\t' && name[1])
				forecast_write(f, name + 1);
		}
	}
	if (commits)
		conclude(f, NULL);
	else
		f->earlier->work_exposed = f->earlier->files_changed = true;
}

static void write_stashed(struct forecast *f, const char *name, bool from_base)
{
	if (name && !name[strspn(name, "0123456789")])
		name = ARENA_FORMAT(f->arena, "stash@{%s}", name);
	const char *stash = f->checks_writes ? forecast_commit(f, name) : NULL;
	if (!stash)
		return;
	const char *base = ARENA_FORMAT(f->arena, "%s^1", stash);
	const char *untracked = ARENA_FORMAT(f->arena, "%s^3", stash);
	if (from_base)
		write_difference(f, forecast_head(f), base);
	write_difference(f, base, stash);
	forecast_writes(f,
			ASK(NULL, "ls-tree", "-z", "-r", "--name-only", "--full-tree", untracked));
}

static void write_stashing(struct forecast *f, const char *action)
{
	size_t first = str_eq(action, "save") ? SIZE_MAX : str_eq(action, "push");
	AUTO(pathspecs) struct pathspecs paths = forecast_pathspecs(f, first);
	write_changed(f, &paths, HAS("S", "staged"));
	if (!f->checks_writes || f->earlier->files_changed || !paths.exact ||
	    !HAS("ua", "include-untracked all"))
		return;
	if (!paths.items.count)
		strv_add(&paths.items, ":/");
	const char *ignored = HAS("a", "all") ? "--others" : "--exclude-standard";
	forecast_writes(
		f, ASK(&paths.items, "ls-files", "-z", "--full-name", "--others", ignored, "--"));
}

void merge_stash(struct forecast *f)
{
	const struct options *o = &f->git->options;
	const char *action = o->has_dashes && !o->before_dashes ? "" : options_operand(o, 0);
	bool branches = str_eq(action, "branch");
	if (among("drop clear", action)) {
		forecast_may_lose(f, "stashed changes");
	} else if (branches || among("pop apply", action)) {
		write_stashed(f, forecast_operand(f, 1 + branches, "stash@{0}"), branches);
		forecast_recheck(f, NULL);
		f->earlier->work_exposed = true;
	} else if (!among("create store", action)) {
		write_stashing(f, action);
		forecast_recheck(f, NULL);
	}
	if (branches)
		forecast_move_head(f, NULL, NULL);
	forecast_move_ref(f, "refs/stash");
	f->earlier->files_changed = true;
}

/* Git goes to the commit half way between the bad one and the good ones, if there is any. */
static void write_bisection(struct forecast *f, const char *bad, const char *good, bool resumes)
{
	bad = commit_to_write(f, bad);
	good = commit_to_write(f, good);
	if (!bad || (!good && !resumes))
		return;
	const char *earlier = resumes ? "--glob=refs/bisect/good-*" : good;
	const struct git_answer *middle =
		ASK(NULL, "rev-list", "--bisect", bad, "--not", earlier, good ?: earlier, "--");
	if (middle->items.count && !str_eq(middle->items.items[0], bad))
		write_difference(f, forecast_head(f), middle->items.items[0]);
}

void merge_bisect(struct forecast *f)
{
	const struct options *o = &f->git->options;
	const char *action = options_operand(o, 0), *first = forecast_operand(f, 1, "HEAD");
	bool plain = f->checks_writes && !f->earlier->head_moved && !o->flag_count &&
		     !o->has_dashes && !file_exists(f->repo.git_dir, "BISECT_HEAD");
	if (plain && str_eq(action, "start") && o->operands.count == 3)
		write_bisection(f, first, forecast_operand(f, 2, NULL), false);
	else if (plain && str_eq(action, "good") && o->operands.count < 3)
		write_bisection(f, "refs/bisect/bad", first, true);
	else if (plain && str_eq(action, "bad") &&
		 file_exists(f->repo.git_dir, "BISECT_EXPECTED_REV"))
		write_bisection(f, first, NULL, true);
	forecast_recheck(f, NULL);
	forecast_move_head(f, NULL, NULL);
}
