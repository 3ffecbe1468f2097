/* The forecast for Git commands that remove or move files. */
#include "daemon/permission/shell/git/forecast.h"

#include "common/path.h"
#include "daemon/format/bash/spelling.h"

static void write_tracked(struct forecast *f, const struct pathspecs *paths)
{
	if (f->checks_writes && paths->exact && paths->items.count)
		forecast_writes(f, ASK(&paths->items, "ls-files", "-z", "--full-name", "--"));
	else
		forecast_recheck(f, NULL);
	f->earlier->files_changed = true;
}

static bool names_submodule(const struct forecast *f, const struct pathspecs *paths)
{
	if (!file_exists(f->repo.worktree, ".gitmodules"))
		return false;
	const struct git_answer *entries = ASK(&paths->items, "ls-files", "-z", "--stage", "--");
	STRV_EACH (entry, &entries->items)
		if (str_after(entry, "160000 "))
			return true;
	return !entries->ok;
}

/* For files that go whole, tracked or not. */
static void judge_status(struct forecast *f, struct git_source source, const struct strv *pathspecs)
{
	const struct git_answer *entries =
		git_ask(source,
			WORDS("status", "-z", "--porcelain", "--no-renames",
			      "--untracked-files=normal", "--ignore-submodules=dirty", "--"),
			pathspecs);
	AUTO(strv) struct strv names = { 0 };
	STRV_EACH (entry, &entries->items)
		if (strlen(entry) > 3 && !str_after(entry, " D") && !str_after(entry, "D "))
			strv_add(&names, entry + 3);
	forecast_loses(f, UNCOMMITTED, &names);
	if (!entries->ok)
		forecast_may_lose(f, UNCOMMITTED);
}

void removal_rm(struct forecast *f)
{
	if (HAS(NULL, "cached")) {
		f->earlier->work_exposed = true;
		return;
	}
	AUTO(pathspecs) struct pathspecs paths = forecast_pathspecs(f, 0);
	AUTO(strv) struct strv unsaved = { 0 };
	/* What a submodule holds is not looked at. */
	if (HAS("f", "force") && f->checks_losses &&
	    (!overwrite_find_unsaved(f, &paths, &unsaved) || names_submodule(f, &paths)))
		forecast_may_lose(f, UNCOMMITTED);
	forecast_loses(f, UNCOMMITTED, &unsaved);
	write_tracked(f, &paths);
}

/* A path that the command names, from the top of the worktree. */
static const char *from_top(const struct forecast *f, const char *name, const char *suffix)
{
	AUTO(mem) char *path = git_facts_place(f->source.facts, f->source.directory, name);
	return ARENA_FORMAT(f->arena, "%s%s", path_within(path, f->repo.worktree) ?: path, suffix);
}

void removal_mv(struct forecast *f)
{
	size_t count = f->git->options.operands.count;
	AUTO(pathspecs) struct pathspecs paths = forecast_pathspecs(f, 0);
	const char *last =
		count > 1 && f->source.facts ? forecast_operand(f, count - 1, NULL) : NULL;
	const char *target = last ? from_top(f, last, "") : NULL;
	AUTO(strv) struct strv replaced = { 0 };
	for (size_t i = 0; target && paths.exact && i + 1 < count; i++) {
		const char *name = target;
		if (!*target ||
		    file_exists(f->repo.worktree, ARENA_FORMAT(f->arena, "%s/.", target)))
			name = ARENA_FORMAT(f->arena, "%s%s%s", target, *target ? "/" : "",
					    path_name(paths.items.items[i]));
		forecast_write(f, name);
		if (file_exists(f->repo.worktree, name))
			strv_push(&replaced, xformat(":(top,literal)%s", name));
	}
	if (HAS("f", "force") && (!target || !paths.exact || f->earlier->work_exposed))
		forecast_may_lose(f, UNCOMMITTED);
	if (HAS("f", "force") && replaced.count && f->checks_losses)
		judge_status(f, f->source, &replaced);
	if (paths.items.count)
		strv_remove(&paths.items, paths.items.count - 1);
	write_tracked(f, &paths);
	f->earlier->work_exposed = true;
}

/* Git's dry run prints `Would remove NAME`, in C's quotes if the name needs them. */
static void find_cleaned(struct forecast *f, const struct pathspecs *paths, struct strv *out)
{
	const struct options *o = &f->git->options;
	AUTO(strv) struct strv rest = { 0 };
	EACH_OPTION (flag, o, "dxX", NULL)
		strv_push(&rest, xformat("-%c", flag->letter));
	EACH_OPTION (flag, o, "e", "exclude")
		if (flag->value.text)
			strv_push(&rest, xformat("--exclude=%s", flag->value.text));
	/* A second -f takes nested repositories too. */
	struct args words = args_from(f->git->global.operands, 1);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i].text;
		for (const char *c = word; *word == '-' && (c = strchr(c + 1, 'f'));)
			strv_add(&rest, "-f");
	}
	strv_add(&rest, "--");
	strv_extend(&rest, paths->items.items);
	const struct git_answer *lines = ASK(&rest, "clean", "--dry-run");
	STRV_EACH (line, &lines->items) {
		const char *name = str_after(line, "Would remove ");
		if (name && *name == '"' && name[1])
			name = spelling_unescape(f->arena, name + 1, strlen(name) - 2);
		if (name)
			strv_add(out, from_top(f, name, str_ends(name, "/") ? "/" : ""));
	}
}

/* `clean` exists to discard whatever it finds, so it always asks. */
void removal_clean(struct forecast *f)
{
	AUTO(pathspecs) struct pathspecs paths = forecast_pathspecs(f, 0);
	AUTO(strv) struct strv cleaned = { 0 };
	find_cleaned(f, &paths, &cleaned);
	forecast_may_lose(f, UNTRACKED);
	forecast_loses(f, UNTRACKED, &cleaned);
	if (paths.exact && !f->earlier->files_changed && !HAS("i", "interactive"))
		forecast_writes(f, &(struct git_answer){ true, cleaned });
}

void removal_worktree(struct forecast *f)
{
	const char *action = options_operand(&f->git->options, 0);
	const struct flag *create = HAS("bB", NULL);
	if (HAS("B", NULL))
		history_replace_branch(f, forecast_word(&create->value),
				       forecast_operand(f, 2, "HEAD"));
	for (size_t i = 1; f->source.facts && i <= 1U + str_eq(action, "move"); i++) {
		const char *name = forecast_operand(f, i, NULL);
		if (name && among("add remove move", action))
			forecast_write(f, from_top(f, name, ""));
	}
	if (!str_eq(action, "remove") || !f->checks_losses)
		return;
	const char *name = f->source.facts ? forecast_operand(f, 1, NULL) : NULL;
	AUTO(mem) char *directory = name ? path_clean(f->source.directory, name) : NULL;
	AUTO(mem)
	char *place = name ? git_facts_place(f->source.facts, f->source.directory, name) : NULL;
	struct forecast there = { f->git,
				  &(struct git_changes){ 0 },
				  f->arena,
				  { f->source.facts, directory },
				  .checks_losses = true };
	bool found = place && git_repo_at(place, &there.repo);
	if (found && HAS("f", "force"))
		judge_status(f, there.source, NULL);
	if (found)
		history_leave_head(&there, NULL);
	drop_git_repo(&there.repo);
	if (there.loss)
		forecast_may_lose(f, there.loss);
	if (HAS("f", "force") && (!found || f->earlier->work_exposed))
		forecast_may_lose(f, UNCOMMITTED);
}

void removal_submodule(struct forecast *f)
{
	if (among("deinit update", options_operand(&f->git->options, 0)) && HAS("f", "force"))
		forecast_may_lose(f, UNCOMMITTED);
}
