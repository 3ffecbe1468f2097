/* The questions that a judgement asks of Git, and what the sandbox lets Git write. */
#include "daemon/permission/shell/git/facts.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/sandbox/guards.h"
#include "daemon/sandbox/policy.h"

enum { NAMED_MAX = 20, NAMED_SIZE = 600 };

void git_facts_begin_judgement(struct git_facts *f, const struct resolved_policy *policy)
{
	for (struct git_recheck *r = f->rechecks; r->directory; r++) {
		free(TAKE(r->directory, NULL));
		free(TAKE(r->incoming, NULL));
	}
	f->policy = policy;
	f->line_edits_files = false;
}

void git_facts_clear(struct git_facts *f)
{
	for (struct git_question *q = f->questions; q < f->questions + f->count; q++) {
		free(q->directory);
		drop_strv(&q->args);
		drop_strv(&q->answer.items);
	}
	git_facts_begin_judgement(f, NULL);
}

static bool is_same(const struct git_question *q, const char *directory, const struct strv *args)
{
	bool same = q->args.count == args->count && str_eq(q->directory, directory);
	for (size_t i = 0; same && i < args->count; i++)
		same = str_eq(q->args.items[i], args->items[i]);
	return same;
}

const struct git_answer *git_ask(struct git_source s, const char *const *words,
				 const struct strv *rest)
{
	static const struct git_answer none;
	struct git_facts *f = s.facts;
	if (!f || f->open)
		return &none;
	AUTO(strv) struct strv args = { 0 };
	strv_extend(&args, (char *const *)words);
	strv_extend(&args, rest ? rest->items : NULL);
	for (const struct git_question *q = f->questions; q < f->questions + f->count; q++)
		if (is_same(q, s.directory, &args))
			return &q->answer;
	if (f->count < GIT_QUESTIONS_MAX) {
		f->open = &f->questions[f->count++];
		f->open->directory = xstrdup(s.directory);
		f->open->args = TAKE(args, (struct strv){ 0 });
	}
	return &none;
}

const struct git_answer *git_diff(struct git_source s, const char *const *words,
				  const struct strv *pathspecs)
{
	AUTO(strv) struct strv rest = { 0 };
	strv_extend(&rest, (char *const *)words);
	strv_add(&rest, "--");
	strv_extend(&rest, pathspecs ? pathspecs->items : NULL);
	return git_ask(s,
		       WORDS("diff", "-z", "--name-only", "--no-renames", "--no-ext-diff",
			     "--no-textconv", "--ignore-submodules=all"),
		       &rest);
}

const struct git_answer *git_staged(struct git_source s, const char *commit)
{
	return git_diff(s, WORDS("--cached", commit), NULL);
}

const struct git_answer *git_edited(struct git_source s)
{
	return git_diff(s, WORDS(NULL), NULL);
}

void git_recheck(struct git_source s, const char *incoming)
{
	if (!s.facts)
		return;
	git_staged(s, "HEAD");
	git_edited(s);
	struct git_recheck *r = s.facts->rechecks;
	while (r->directory &&
	       !(str_eq(r->directory, s.directory) && str_eq(r->incoming, incoming)))
		r++;
	if (!r->directory && r < s.facts->rechecks + GIT_RECHECKS_MAX)
		*r = (struct git_recheck){ xstrdup(s.directory), xstrdup(incoming) };
}

char *git_facts_place(const struct git_facts *f, const char *directory, const char *name)
{
	AUTO(mem) char *real = file_real_path(directory);
	AUTO(mem) char *path = path_clean(real, name);
	return policy_private_path(f->policy, path) ?: TAKE(path, NULL);
}

bool git_facts_repo(const struct git_facts *f, const char *directory, struct git_repo *out)
{
	AUTO(mem) char *place = git_facts_place(f, directory, ".");
	return git_repo_find(place, out);
}

static const char *obstacle_within(const struct resolved_policy *policy, const char *directory)
{
	const struct strv *const closed[] = { &policy->confinement.protected,
					      &policy->confinement.hidden };
	for (size_t i = 0; i < COUNT(closed); i++)
		STRV_EACH (path, closed[i])
			if (path_within(path, directory) && file_exists("/", path) &&
			    policy_access(policy, path).kind != PATH_WRITABLE)
				return "holds files that the sandbox protects or hides";
	return NULL;
}

const char *git_facts_obstacle(const struct git_facts *f, const char *worktree, const char *name)
{
	const struct resolved_policy *policy = f->policy;
	AUTO(mem) char *path = path_clean(worktree, name);
	struct path_access allowed = policy_access(policy, path);
	if (allowed.kind == PATH_WRITABLE)
		return str_ends(name, "/") ? obstacle_within(policy, path) : NULL;
	if (allowed.kind == PATH_OUTSIDE && policy_covers(&policy->confinement.caches, path))
		return NULL;
	if (allowed.kind != PATH_READ_ONLY || policy_covers(&policy->git.sources, path))
		return allowed.why;
	/* Git could make such a file, but it would be held, and the next `commit -a` would delete
	 * it. */
	if (guards_would_hold(policy, path))
		return allowed.why;
	/* No mount protects what does not exist yet, so Git can make it. */
	while (!file_exists("/", path))
		free(TAKE(path, path_parent(path)));
	return policy_access(policy, path).kind == PATH_WRITABLE ? NULL : allowed.why;
}

void git_paths_select(const struct strv *from, bool present, const struct strv *other,
		      struct strv *out)
{
	AUTO(strv) struct strv sorted = { 0 };
	strv_extend(&sorted, from->count ? other->items : NULL);
	strv_sort(&sorted);
	STRV_EACH (name, from)
		if (present == strv_has_sorted(&sorted, name))
			strv_add(out, name);
}

void git_paths_name(const struct strv *names, struct buf *out)
{
	AUTO(strv) struct strv sorted = { 0 };
	strv_extend(&sorted, names->items);
	strv_sort(&sorted);
	size_t named = 0, more = 0, limit = out->size + NAMED_SIZE;
	for (size_t i = 0; i < sorted.count; i++) {
		const char *name = sorted.items[i];
		if (i && str_eq(name, sorted.items[i - 1]))
			continue;
		if (named == NAMED_MAX || out->size > limit) {
			more++;
			continue;
		}
		buf_add_str(out, named++ ? ", " : "");
		text_add_visible(out, name, strlen(name), "");
	}
	if (more)
		buf_printf(out, " and %zu more", more);
}
