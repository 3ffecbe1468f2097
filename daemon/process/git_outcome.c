/* Finding out whether Git wrote all that it had to. */
#include "daemon/process/git_outcome.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"

#include <fcntl.h>

enum { REFLOG_MAX = 1 << 20, VISITS_MAX = 8 };

/* A repository as it was before the line. */
struct baseline {
	char *directory, *incoming;
	struct git_repo repo;
	char *head;
	struct strv staged, edited;
	bool keeps_files; /* the line changes no file but together with the index */
	off_t reflog_size;
};

struct git_outcome {
	struct git_facts *facts;
	struct baseline *baselines;
	size_t count;
	void (*done)(void *data, const char *failure);
	void *data;
};

static int open_reflog(const struct git_repo *repo)
{
	AUTO(mem) char *path = path_join(repo->git_dir, "logs/HEAD");
	return open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
}

static off_t reflog_size(const struct git_repo *repo)
{
	AUTO(fd) int reflog = open_reflog(repo);
	return lseek(reflog, 0, SEEK_END);
}

struct git_outcome *git_outcome_begin(struct git_facts *judged, struct authority *a)
{
	if (!judged || !judged->rechecks->directory)
		return NULL;
	struct git_outcome *o = NEW(struct git_outcome);
	git_facts_use(&o->facts, a);
	for (const struct git_recheck *r = judged->rechecks; r->directory; r++) {
		struct baseline *b = PUSH(o->baselines, o->count);
		b->directory = xstrdup(r->directory);
		b->incoming = xstrdup(r->incoming);
		if (!git_facts_repo(judged, r->directory, &b->repo))
			continue;
		b->head = git_repo_head(&b->repo);
		struct git_source source = { judged, r->directory };
		strv_extend(&b->staged, git_staged(source, "HEAD")->items.items);
		strv_extend(&b->edited, git_edited(source)->items.items);
		b->keeps_files = !judged->line_edits_files && git_edited(source)->ok;
		b->reflog_size = reflog_size(&b->repo);
	}
	return o;
}

void git_outcome_free(struct git_outcome *o)
{
	if (!o)
		return;
	for (struct baseline *b = o->baselines; b < o->baselines + o->count; b++) {
		free(b->directory);
		free(b->incoming);
		drop_git_repo(&b->repo);
		free(b->head);
		drop_strv(&b->staged);
		drop_strv(&b->edited);
	}
	free(o->baselines);
	drop_git_facts(&o->facts);
	free(o);
}

/* The commits that the line went to and then committed on top of, which hides what it left out. A
 * line of the reflog is `OLD NEW who when<TAB>what`. */
static void find_visits(const struct baseline *b, struct strv *out)
{
	AUTO(fd) int reflog = open_reflog(&b->repo);
	AUTO(buf) struct buf text = { 0 };
	struct err e;
	if (lseek(reflog, b->reflog_size, SEEK_SET) < 0 ||
	    !file_read_fd(reflog, REFLOG_MAX, &text, &e))
		return;
	bool arrived = false;
	for (const char *line = buf_str(&text); *line; line = text_next_line(line)) {
		const char *what = line + strcspn(line, "\t\n");
		size_t size = strspn(line, "0123456789abcdef");
		if (arrived && size && str_after(what, "\tcommit") && out->count < VISITS_MAX)
			strv_push(out, xstrndup(line, size));
		arrived = !str_after(what, "\tcommit") && !str_after(what, "\treset");
	}
}

/* Of the files that had to change, appends those that could not be written and are not as they are
 * in `commit`, or in the index if that is NULL. */
static void add_unwritten(struct git_source s, const struct baseline *b, const struct strv *changed,
			  const char *commit, struct strv *out)
{
	AUTO(strv) struct strv closed = { 0 }, untracked = { 0 };
	STRV_EACH (name, changed)
		if (git_facts_obstacle(s.facts, b->repo.worktree, name))
			strv_add(&closed, name);
	if (!closed.count)
		return;
	git_paths_select(&closed, true, &git_diff(s, WORDS(commit), NULL)->items, out);
	/* No diff shows a file that has left the index and could not be removed. */
	const struct git_answer *removed =
		git_diff(s, WORDS("--diff-filter=D", b->head, commit ?: "--cached"), NULL);
	git_paths_select(&closed, true, &removed->items, &untracked);
	STRV_EACH (name, &untracked)
		if (file_exists(b->repo.worktree, name))
			strv_add(out, name);
}

/* A Git that gives up in the middle has written some files, and neither the index nor HEAD. */
static void check_abandoned(struct git_source s, const struct baseline *b, struct buf *failure)
{
	AUTO(mem) char *head = git_repo_head(&b->repo);
	if (!b->keeps_files || !str_eq(head, b->head) || reflog_size(&b->repo) != b->reflog_size)
		return;
	AUTO(strv) struct strv names = { 0 };
	git_paths_select(&git_edited(s)->items, false, &b->edited, &names);
	if (!names.count)
		return;
	buf_printf(
		failure,
		"Git did not finish in %s. HEAD is still at %.12s and the index is as it was, but "
		"these files have been changed already: ",
		b->repo.worktree, head);
	git_paths_name(&names, failure);
	buf_add_str(failure, ". Do not commit them: see `git status`, and take them back with `git "
			     "restore`. The user must run the command outside Zuno");
}

/* Appends the files that Git could not write. Returns the state that this leaves the repository in,
 * with the remedy; NULL if there are no such files. */
static const char *find_unwritten(struct git_source s, const struct baseline *b,
				  const struct strv *staged, struct strv *out)
{
	AUTO(strv) struct strv visits = { 0 };
	find_visits(b, &visits);
	STRV_EACH (commit, &visits)
		add_unwritten(s, b, &git_diff(s, WORDS(b->head, commit), NULL)->items, commit, out);
	if (out->count)
		return "The line then made a commit, which may have taken in their old content. "
		       "Do not push it: the user must look at it, outside Zuno";
	add_unwritten(s, b, staged, NULL, out);
	if (out->count)
		return "The index has their new content, so `git commit -a` or `git add` would "
		       "revert it. Do not commit until the user, outside Zuno, has run `git "
		       "restore` on them, and removed those that are now untracked";
	AUTO(mem) char *range = b->incoming ? xformat("HEAD...%s", b->incoming) : NULL;
	if (range)
		add_unwritten(s, b, &git_diff(s, WORDS(range), NULL)->items, b->incoming, out);
	if (out->count)
		return "Nothing was merged, but Git may have written the other files already: "
		       "see `git status`, and do not commit them. The user must run the command "
		       "outside Zuno";
	return NULL;
}

static void check(struct git_facts *facts, const struct baseline *b, struct buf *failure)
{
	struct git_source s = { facts, b->directory };
	AUTO(strv) struct strv names = { 0 }, staged = { 0 };
	git_paths_select(&git_staged(s, b->head)->items, false, &b->staged, &staged);
	const char *state = find_unwritten(s, b, &staged, &names);
	if (!state && !staged.count)
		check_abandoned(s, b, failure);
	if (!state)
		return;
	AUTO(mem) char *head = git_repo_head(&b->repo);
	AUTO(mem) char *branch = git_repo_branch(&b->repo);
	buf_printf(failure,
		   "Git did not finish in %s. The sandbox keeps it from writing these files, which "
		   "are as they were: ",
		   b->repo.worktree);
	git_paths_name(&names, failure);
	buf_printf(failure, ". HEAD was at %.12s, and is at %.12s (%s). %s", b->head,
		   head ?: "nothing", branch ?: "detached", state);
}

static void outcome_on_answer(void *data);

/* Judges with the answers so far. True if Git is now running for one more. */
static bool check_all(struct git_outcome *o, struct buf *failure)
{
	for (size_t i = 0; i < o->count && !failure->size; i++)
		if (o->baselines[i].head)
			check(o->facts, &o->baselines[i], failure);
	if (git_facts_inquire(o->facts, outcome_on_answer, o))
		return true;
	git_outcome_free(o);
	return false;
}

static void outcome_on_answer(void *data)
{
	struct git_outcome *o = data, ended = *o;
	AUTO(buf) struct buf failure = { 0 };
	if (!check_all(o, &failure))
		ended.done(ended.data, failure.data);
}

bool git_outcome_check(struct git_outcome *take_o, void (*done)(void *data, const char *failure),
		       void *data)
{
	take_o->done = done;
	take_o->data = data;
	/* Only an answer can show a failure, and there is none yet. */
	AUTO(buf) struct buf none = { 0 };
	return check_all(take_o, &none);
}
