/* What every verb's forecast needs: its words, where HEAD will be, and noting what it finds. */
#include "daemon/permission/shell/git/forecast.h"

enum { PATHSPECS_MAX = 1024, REFS_MAX = 64 };

struct pathspecs forecast_pathspecs(const struct forecast *f, size_t first_operand)
{
	struct args paths = args_from(f->git->options.operands, first_operand);
	struct pathspecs s = { .exact = !HAS("p", "patch") };
	bool known = paths.count <= PATHSPECS_MAX && !f->git->options.unclear &&
		     !HAS(NULL, "pathspec-from-file");
	for (size_t i = 0; known && i < paths.count; i++) {
		known = arg_is_known(&paths.items[i]) && !paths.items[i].approximate &&
			*paths.items[i].text;
		/* Git's wildcards match more than the shell's: slashes, and leading dots. */
		s.exact &= !paths.items[i].glob;
		strv_add(&s.items, paths.items[i].text);
		if (paths.items[i].glob)
			strv_push(&s.items, xformat("%s/*", paths.items[i].text));
	}
	if (!known)
		drop_strv(&s.items);
	s.exact &= known;
	return s;
}

void drop_pathspecs(struct pathspecs *s)
{
	drop_strv(&s->items);
}

const char *forecast_word(const struct arg *arg)
{
	return arg->text && arg_is_known(arg) && !arg->glob && !arg->approximate &&
			       (*arg->text != '-' || !arg->text[1])
		       ? arg->text
		       : NULL;
}

const char *forecast_operand(const struct forecast *f, size_t index, const char *otherwise)
{
	const struct args *operands = &f->git->options.operands;
	return index < operands->count ? forecast_word(&operands->items[index]) : otherwise;
}

static bool follows_head(const struct forecast *f)
{
	return f->earlier->head_moved && f->repo.worktree &&
	       str_eq(f->earlier->worktree, f->repo.worktree);
}

const char *forecast_head(const struct forecast *f)
{
	return !f->earlier->head_moved ? "HEAD" : follows_head(f) ? f->earlier->head : NULL;
}

const char *forecast_branch(const struct forecast *f)
{
	if (f->earlier->head_moved)
		return follows_head(f) ? f->earlier->branch : NULL;
	if (!f->source.facts)
		return NULL;
	AUTO(mem) char *name = git_repo_branch(&f->repo);
	/* That is what the file says where refs are kept in a reftable. */
	if (str_eq(name, ".invalid"))
		return NULL;
	return name ? ARENA_FORMAT(f->arena, "refs/heads/%s", name) : "HEAD";
}

/* The revision as it must be spelled before the line has run; NULL if it cannot be. */
static const char *spell_beforehand(const struct forecast *f, const char *revision)
{
	const char *rest = revision + strcspn(revision, "~^@");
	const char *name = arena_copy(f->arena, revision, rest - revision);
	STRV_EACH (ref, &f->earlier->moved)
		if (*name &&
		    (str_eq(ref, name) || str_ends(ref, ARENA_FORMAT(f->arena, "/%s", name))))
			return NULL;
	if (!f->earlier->head_moved || (*name && !str_ends(name, "HEAD")))
		return revision;
	const char *branch = str_after(forecast_branch(f) ?: "", "refs/heads/");
	if (!*name && branch && str_after(rest, "@{u"))
		return ARENA_FORMAT(f->arena, "%s%s", branch, rest);
	const char *head = f->earlier->committed ? NULL : forecast_head(f);
	return head && str_eq(name, "HEAD") && *rest != '@'
		       ? ARENA_FORMAT(f->arena, "%s%s", head, rest)
		       : NULL;
}

const char *forecast_commit(struct forecast *f, const char *revision)
{
	revision = str_eq(revision, "-") ? "@{-1}" : revision;
	if (!revision || !(revision = spell_beforehand(f, revision)))
		return NULL;
	const char *commit = ARENA_FORMAT(f->arena, "%s^{commit}", revision);
	const struct git_answer *id = ASK(NULL, "rev-parse", "--quiet", "--verify", commit);
	return id->ok && id->items.count == 1 && *id->items.items[0] != '^' ? id->items.items[0]
									    : NULL;
}

/* A sparse checkout does not write the files that it leaves out. */
static bool may_be_left_out(const struct forecast *f, const char *name)
{
	return file_exists(f->repo.git_dir, "info/sparse-checkout") &&
	       !file_exists(f->repo.worktree, name);
}

void forecast_write(struct forecast *f, const char *name)
{
	const char *obstacle = f->checks_writes
				       ? git_facts_obstacle(f->source.facts, f->repo.worktree, name)
				       : NULL;
	if (obstacle && !f->unwritable.count && may_be_left_out(f, name)) {
		forecast_recheck(f, NULL);
	} else if (obstacle) {
		f->obstacle = f->obstacle ?: obstacle;
		strv_add(&f->unwritable, name);
	}
}

bool forecast_writes(struct forecast *f, const struct git_answer *names)
{
	STRV_EACH (name, &names->items)
		forecast_write(f, name);
	return names->ok;
}

void forecast_recheck(struct forecast *f, const char *incoming)
{
	if (f->checks_writes)
		git_recheck(f->source, incoming);
}

void forecast_loses(struct forecast *f, const char *what, const struct strv *names)
{
	if (!names->count || f->loss_is_certain)
		return;
	struct buf text = { 0 };
	buf_printf(&text, "%s (", what);
	git_paths_name(names, &text);
	buf_add_char(&text, ')');
	f->loss = arena_take(f->arena, buf_take(&text));
	f->loss_is_certain = true;
}

void forecast_may_lose(struct forecast *f, const char *what)
{
	f->loss = f->loss ?: what;
}

void forecast_move_head(struct forecast *f, const char *commit, const char *ref)
{
	struct git_changes *c = f->earlier;
	/* The arguments may be the very strings that are replaced here. */
	AUTO(mem) char *head = TAKE(c->head, xstrdup(commit));
	AUTO(mem) char *branch = TAKE(c->branch, xstrdup(ref));
	free(TAKE(c->worktree, xstrdup(f->repo.worktree)));
	c->head_moved = c->files_changed = true;
	c->committed = false;
}

void forecast_move_ref(struct forecast *f, const char *ref)
{
	struct strv *moved = &f->earlier->moved;
	strv_add_once(moved, ref && moved->count < REFS_MAX ? ref : HOLE);
}
