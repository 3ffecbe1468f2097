/* The forecast for Git commands that remove or move files. */
#include "daemon/permission/shell/git_prospect.h"

#include "common/path.h"
#include "daemon/format/bash/spelling.h"

static void write_tracked(struct prospect *p, const struct pathspecs *paths)
{
	if (p->minds_writes && paths->exact && paths->items.count)
		prospect_writes(p, git_paths_ask(p->source,
						 WORDS("ls-files", "-z", "--full-name", "--"),
						 &paths->items));
	else
		prospect_doubt(p, NULL);
	p->course->files_changed = true;
}

static bool names_submodule(const struct prospect *p, const struct pathspecs *paths)
{
	if (!prospect_exists(p->repo.worktree, ".gitmodules"))
		return false;
	const struct git_answer *entries =
		git_paths_ask(p->source, WORDS("ls-files", "-z", "--stage", "--"), &paths->items);
	STRV_EACH (entry, &entries->items)
		if (str_after(entry, "160000 "))
			return true;
	return !entries->ok;
}

/* For files that go whole, tracked or not. */
static void judge_status(struct prospect *p, struct git_source source, const struct strv *pathspecs)
{
	const struct git_answer *entries =
		git_paths_ask(source,
			      WORDS("status", "-z", "--porcelain", "--no-renames",
				    "--untracked-files=normal", "--ignore-submodules=dirty", "--"),
			      pathspecs);
	AUTO(strv) struct strv names = { 0 };
	STRV_EACH (entry, &entries->items)
		if (strlen(entry) > 3 && !str_after(entry, " D") && !str_after(entry, "D "))
			strv_add(&names, entry + 3);
	prospect_loses(p, UNCOMMITTED, &names);
	if (!entries->ok)
		prospect_may_lose(p, UNCOMMITTED);
}

void removal_rm(struct prospect *p)
{
	if (HAS(NULL, "cached")) {
		p->course->work_exposed = true;
		return;
	}
	AUTO(pathspecs) struct pathspecs paths = prospect_pathspecs(p, 0);
	AUTO(strv) struct strv unsaved = { 0 };
	/* What a submodule holds is not looked at. */
	if (HAS("f", "force") && p->minds_losses &&
	    (!overwrite_find_unsaved(p, &paths, &unsaved) || names_submodule(p, &paths)))
		prospect_may_lose(p, UNCOMMITTED);
	prospect_loses(p, UNCOMMITTED, &unsaved);
	write_tracked(p, &paths);
}

/* A path that the command names, from the top of the worktree. */
static const char *from_top(const struct prospect *p, const char *name, const char *suffix)
{
	AUTO(mem) char *path = git_facts_place(p->source.facts, p->source.directory, name);
	return ARENA_FORMAT(p->arena, "%s%s", path_within(path, p->repo.worktree) ?: path, suffix);
}

void removal_mv(struct prospect *p)
{
	size_t count = p->git->options.operands.count;
	AUTO(pathspecs) struct pathspecs paths = prospect_pathspecs(p, 0);
	const char *last =
		count > 1 && p->source.facts ? prospect_operand(p, count - 1, NULL) : NULL;
	const char *target = last ? from_top(p, last, "") : NULL;
	AUTO(strv) struct strv replaced = { 0 };
	for (size_t i = 0; target && paths.exact && i + 1 < count; i++) {
		const char *name = target;
		if (!*target ||
		    prospect_exists(p->repo.worktree, ARENA_FORMAT(p->arena, "%s/.", target)))
			name = ARENA_FORMAT(p->arena, "%s%s%s", target, *target ? "/" : "",
					    path_name(paths.items.items[i]));
		prospect_write(p, name);
		if (prospect_exists(p->repo.worktree, name))
			strv_push(&replaced, xformat(":(top,literal)%s", name));
	}
	if (HAS("f", "force") && (!target || !paths.exact || p->course->work_exposed))
		prospect_may_lose(p, UNCOMMITTED);
	if (HAS("f", "force") && replaced.count && p->minds_losses)
		judge_status(p, p->source, &replaced);
	if (paths.items.count)
		strv_remove(&paths.items, paths.items.count - 1);
	write_tracked(p, &paths);
	p->course->work_exposed = true;
}

/* Git's dry run prints `Would remove NAME`, in C's quotes if the name needs them. */
static void find_cleaned(struct prospect *p, const struct pathspecs *paths, struct strv *out)
{
	const struct options *o = &p->git->options;
	AUTO(strv) struct strv rest = { 0 };
	for (const struct flag *f = o->flags; f < o->flags + o->flag_count; f++)
		if (flag_is(f, (struct option_set){ "dxX", NULL }))
			strv_push(&rest, xformat("-%c", f->letter));
		else if (flag_is(f, (struct option_set){ "e", "exclude" }) && f->value.text)
			strv_push(&rest, xformat("--exclude=%s", f->value.text));
	/* A second -f takes nested repositories too. */
	struct args words = args_from(p->git->global.operands, 1);
	for (size_t i = 0; i < words.count; i++) {
		const char *word = words.items[i].text;
		for (const char *c = word; *word == '-' && (c = strchr(c + 1, 'f'));)
			strv_add(&rest, "-f");
	}
	strv_add(&rest, "--");
	strv_extend(&rest, paths->items.items);
	const struct git_answer *lines =
		git_paths_ask(p->source, WORDS("clean", "--dry-run"), &rest);
	STRV_EACH (line, &lines->items) {
		const char *name = str_after(line, "Would remove ");
		if (name && *name == '"' && name[1])
			name = spelling_unescape(p->arena, name + 1, strlen(name) - 2);
		if (name)
			strv_add(out, from_top(p, name, str_ends(name, "/") ? "/" : ""));
	}
}

/* It is there to discard whatever it finds, so it always asks. */
void removal_clean(struct prospect *p)
{
	AUTO(pathspecs) struct pathspecs paths = prospect_pathspecs(p, 0);
	AUTO(strv) struct strv cleaned = { 0 };
	find_cleaned(p, &paths, &cleaned);
	prospect_may_lose(p, UNTRACKED);
	prospect_loses(p, UNTRACKED, &cleaned);
	if (paths.exact && !p->course->files_changed && !HAS("i", "interactive"))
		prospect_writes(p, &(struct git_answer){ true, cleaned });
}

void removal_worktree(struct prospect *p)
{
	const char *action = options_operand(&p->git->options, 0);
	const struct flag *create = HAS("bB", NULL);
	if (HAS("B", NULL))
		history_replace_branch(p, prospect_word(&create->value),
				       prospect_operand(p, 2, "HEAD"));
	for (size_t i = 1; p->source.facts && i <= 1U + str_eq(action, "move"); i++) {
		const char *name = prospect_operand(p, i, NULL);
		if (name && among("add remove move", action))
			prospect_write(p, from_top(p, name, ""));
	}
	if (!str_eq(action, "remove") || !p->minds_losses)
		return;
	const char *name = p->source.facts ? prospect_operand(p, 1, NULL) : NULL;
	AUTO(mem) char *directory = name ? path_clean(p->source.directory, name) : NULL;
	AUTO(mem)
	char *place = name ? git_facts_place(p->source.facts, p->source.directory, name) : NULL;
	struct prospect there = { p->git,
				  &(struct git_course){ 0 },
				  p->arena,
				  { p->source.facts, directory },
				  .minds_losses = true };
	bool found = place && git_repo_at(place, &there.repo);
	if (found && HAS("f", "force"))
		judge_status(p, there.source, NULL);
	if (found)
		history_leave_head(&there, NULL);
	drop_git_repo(&there.repo);
	if (there.loss)
		prospect_may_lose(p, there.loss);
	if (HAS("f", "force") && (!found || p->course->work_exposed))
		prospect_may_lose(p, UNCOMMITTED);
}

void removal_submodule(struct prospect *p)
{
	if (among("deinit update", options_operand(&p->git->options, 0)) && HAS("f", "force"))
		prospect_may_lose(p, UNCOMMITTED);
}
