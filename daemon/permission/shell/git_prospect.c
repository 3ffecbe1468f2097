/* What every verb's forecast needs: its words, where HEAD will be, and noting what it finds. */
#include "daemon/permission/shell/git_prospect.h"

#include "common/path.h"
#include "daemon/process/git_outcome.h"

#include <sys/stat.h>

enum { PATHSPECS_MAX = 1024, REFS_MAX = 64 };

struct pathspecs prospect_pathspecs(const struct prospect *p, size_t first_operand)
{
	struct args paths = args_from(p->git->options.operands, first_operand);
	struct pathspecs s = { .exact = !HAS("p", "patch") };
	bool known = paths.count <= PATHSPECS_MAX && !p->git->options.unclear &&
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

bool prospect_exists(const char *directory, const char *name)
{
	AUTO(mem) char *path = path_join(directory, name);
	return lstat(path, &(struct stat){ 0 }) == 0;
}

const char *prospect_word(const struct arg *arg)
{
	return arg->text && arg_is_known(arg) && !arg->glob && !arg->approximate &&
			       (*arg->text != '-' || !arg->text[1])
		       ? arg->text
		       : NULL;
}

const char *prospect_operand(const struct prospect *p, size_t index, const char *otherwise)
{
	const struct args *operands = &p->git->options.operands;
	return index < operands->count ? prospect_word(&operands->items[index]) : otherwise;
}

static bool follows_head(const struct prospect *p)
{
	return p->course->head_moved && p->repo.worktree &&
	       str_eq(p->course->worktree, p->repo.worktree);
}

const char *prospect_head(const struct prospect *p)
{
	return !p->course->head_moved ? "HEAD" : follows_head(p) ? p->course->head : NULL;
}

const char *prospect_branch(const struct prospect *p)
{
	if (p->course->head_moved)
		return follows_head(p) ? p->course->branch : NULL;
	if (!p->source.facts)
		return NULL;
	AUTO(mem) char *name = git_repo_branch(&p->repo);
	/* That is what the file says where refs are kept in a reftable. */
	if (str_eq(name, ".invalid"))
		return NULL;
	return name ? ARENA_FORMAT(p->arena, "refs/heads/%s", name) : "HEAD";
}

/* The revision as it must be spelled before the line has run; NULL if it cannot be. */
static const char *spell_beforehand(const struct prospect *p, const char *revision)
{
	const char *rest = revision + strcspn(revision, "~^@");
	const char *name = arena_copy(p->arena, revision, rest - revision);
	STRV_EACH (ref, &p->course->moved)
		if (*name &&
		    (str_eq(ref, name) || str_ends(ref, ARENA_FORMAT(p->arena, "/%s", name))))
			return NULL;
	if (!p->course->head_moved || (*name && !str_ends(name, "HEAD")))
		return revision;
	const char *branch = str_after(prospect_branch(p) ?: "", "refs/heads/");
	if (!*name && branch && str_after(rest, "@{u"))
		return ARENA_FORMAT(p->arena, "%s%s", branch, rest);
	const char *head = p->course->committed ? NULL : prospect_head(p);
	return head && str_eq(name, "HEAD") && *rest != '@'
		       ? ARENA_FORMAT(p->arena, "%s%s", head, rest)
		       : NULL;
}

const char *prospect_commit(struct prospect *p, const char *revision)
{
	revision = str_eq(revision, "-") ? "@{-1}" : revision;
	if (!revision || !(revision = spell_beforehand(p, revision)))
		return NULL;
	const char *commit = ARENA_FORMAT(p->arena, "%s^{commit}", revision);
	const struct git_answer *id =
		git_paths_ask(p->source, WORDS("rev-parse", "--quiet", "--verify", commit), NULL);
	return id->ok && id->items.count == 1 && *id->items.items[0] != '^' ? id->items.items[0]
									    : NULL;
}

/* A sparse checkout does not write the files that it leaves out. */
static bool may_be_left_out(const struct prospect *p, const char *name)
{
	return prospect_exists(p->repo.git_dir, "info/sparse-checkout") &&
	       !prospect_exists(p->repo.worktree, name);
}

void prospect_write(struct prospect *p, const char *name)
{
	const char *obstacle = p->minds_writes
				       ? git_facts_obstacle(p->source.facts, p->repo.worktree, name)
				       : NULL;
	if (obstacle && !p->closed.count && may_be_left_out(p, name)) {
		prospect_doubt(p, NULL);
	} else if (obstacle) {
		p->obstacle = p->obstacle ?: obstacle;
		strv_add(&p->closed, name);
	}
}

bool prospect_writes(struct prospect *p, const struct git_answer *names)
{
	STRV_EACH (name, &names->items)
		prospect_write(p, name);
	return names->ok;
}

void prospect_doubt(struct prospect *p, const char *incoming)
{
	if (p->minds_writes)
		git_outcome_expect(p->source, incoming);
}

void prospect_loses(struct prospect *p, const char *what, const struct strv *names)
{
	if (!names->count || p->loss_is_certain)
		return;
	struct buf text = { 0 };
	buf_printf(&text, "%s (", what);
	git_paths_name(names, &text);
	buf_add_char(&text, ')');
	p->loss = arena_take(p->arena, buf_take(&text));
	p->loss_is_certain = true;
}

void prospect_may_lose(struct prospect *p, const char *what)
{
	p->loss = p->loss ?: what;
}

void prospect_move_head(struct prospect *p, const char *commit, const char *ref)
{
	struct git_course *c = p->course;
	/* The arguments may be the course's own strings. */
	AUTO(mem) char *head = TAKE(c->head, xstrdup(commit));
	AUTO(mem) char *branch = TAKE(c->branch, xstrdup(ref));
	free(TAKE(c->worktree, xstrdup(p->repo.worktree)));
	c->head_moved = c->files_changed = true;
	c->committed = false;
}

void prospect_move_ref(struct prospect *p, const char *ref)
{
	struct strv *moved = &p->course->moved;
	strv_add_once(moved, ref && moved->count < REFS_MAX ? ref : HOLE);
}
