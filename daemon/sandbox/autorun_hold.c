/* Holding the autorun files that a command makes, until the user trusts them. */
#include "daemon/sandbox/autorun_hold.h"

#include "common/draft.h"
#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/base/mutex.h"
#include "daemon/sandbox/autorun.h"
#include "daemon/sandbox/git/repair.h"

#include <fcntl.h>

enum { RELEASED_MAX = 256, SUFFIX_DIGITS = 8 };

struct users_file {
	char *path;
	bool mounted; /* the command cannot change it; otherwise it must stay as `st` says */
	struct stat st;
};

/* The files that `zuno trust` last put in place. A command that was already running has no mount on
 * them, and they are the user's for as long as they stay unchanged. */
static struct stat released[RELEASED_MAX];
static size_t released_count;
static pthread_mutex_t released_lock = PTHREAD_MUTEX_INITIALIZER;

static bool was_released(const struct stat *st)
{
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&released_lock);
	for (size_t i = 0; i < RELEASED_MAX; i++)
		if (file_stamps_equal(&released[i], st))
			return true;
	return false;
}

/* In a large tree an old file may be found only now, so its change time decides. One that was moved
 * or linked in keeps an old time too, but then a directory or link on its way has a new one. */
static bool could_be_new(const struct watch_scope *s, const char *path)
{
	struct stat st;
	if (stat(path, &st) < 0 || file_time(st.st_ctim) >= s->since_ns)
		return true;
	for (AUTO(mem) char *at = xstrdup(path); *at && !strv_has(&s->roots, at);
	     *strrchr(at, '/') = 0)
		if (lstat(at, &st) < 0 || file_time(st.st_ctim) >= s->since_ns)
			return true;
	AUTO(mem) char *real = file_real_path(path);
	return !str_eq(real, path) && policy_covers(&s->roots, real);
}

static bool is_planted(const struct autorun_watch *w, const char *path)
{
	struct stat st;
	if (stat(path, &st) < 0 || was_released(&st))
		return false;
	for (size_t i = 0; i < w->count; i++)
		if (str_eq(w->files[i].path, path))
			return !w->files[i].mounted && !file_stamps_equal(&st, &w->files[i].st);
	return could_be_new(w->scope, path);
}

/* Destroys nothing: what is called `to` already gets a name of its own. It keeps its name if `from`
 * has gone, since the watch of an overlapping workspace may just have made this very move. Leaves
 * errno on failure. */
static bool rename_keeping(int directory, const char *from, const char *to)
{
	if (draft_place(directory, from, to, DRAFT_CREATE))
		return true;
	if (errno != EEXIST)
		return false;
	struct id id = id_new("");
	AUTO(mem)
	char *older = xformat("%.200s.before-%s", to, id.text + strlen(id.text) - SUFFIX_DIGITS);
	return (draft_place(directory, to, older, DRAFT_REPLACE) || errno == ENOENT) &&
	       draft_place(directory, from, to, DRAFT_REPLACE);
}

/* If a link leads to the file, the link is held. */
static void hold(const char *path, struct watch_notes *notes)
{
	AUTO(mem) char *found = xstrdup(path);
	AUTO(fd) int directory = git_open_parent(found);
	AUTO(mem) char *held = xformat("%s" AUTORUN_HELD, found);
	bool done = directory >= 0 && rename_keeping(directory, path_name(found), path_name(held));
	if (!done && errno == ENOENT)
		return;
	AUTO(mem)
	char *outcome = done ? xformat("It is held as %s, until the user has read it and run "
				       "`zuno trust`. If Git tracks it, it shows as deleted until "
				       "then; do not commit that.",
				       held)
			     : xformat("It could NOT be held (%m). Read it before you open the "
				       "project with such a program.");
	strv_add(&notes->paths, path);
	strv_push(&notes->texts,
		  xformat("%s appeared or changed while a command ran. Another agent or an editor "
			  "would start programs from it, outside the sandbox. %s",
			  path, outcome));
}

void autorun_watch_note(struct autorun_watch *w, const struct strv *entries, bool before_command)
{
	AUTO(strv) struct strv present = { 0 };
	autorun_list_present(entries, &present);
	STRV_EACH (path, &present) {
		AUTO(mem) char *real = file_real_path(path);
		bool closed = policy_covers(&w->scope->closed, real);
		if (!before_command && !closed)
			continue;
		struct users_file *file = PUSH(w->files, w->count);
		file->path = xstrdup(path);
		file->mounted = closed || !policy_covers(&w->scope->roots, real);
		stat(path, &file->st);
	}
}

void autorun_watch_check(const struct autorun_watch *w, const struct strv *entries,
			 struct watch_notes *notes)
{
	AUTO(strv) struct strv present = { 0 };
	autorun_list_present(entries, &present);
	STRV_EACH (path, &present)
		if (is_planted(w, path) && autorun_is_armed(path))
			hold(path, notes);
}

void drop_autorun_watch(struct autorun_watch *w)
{
	for (size_t i = 0; i < w->count; i++)
		free(w->files[i].path);
	free(w->files);
	*w = (struct autorun_watch){ .scope = w->scope };
}

bool autorun_release(const char *held, struct err *e)
{
	AUTO(mem) char *found = xstrdup(held);
	AUTO(mem) char *path = xstrndup(held, strlen(held) - strlen(AUTORUN_HELD));
	AUTO(fd) int directory = git_open_parent(found);
	if (directory < 0 || !str_eq(found, held) ||
	    !rename_keeping(directory, path_name(held), path_name(path)))
		return fail(e, ERR_IO, errno, "cannot rename %s; do that yourself", held);

	AUTO(strv) struct strv files = { 0 };
	strv_add(&files, path);
	autorun_list_possible(path, &files);
	STRV_EACH (file, &files) {
		struct stat st;
		if (stat(file, &st) < 0)
			continue;
		AUTO(mutex) pthread_mutex_t *locked = mutex_lock(&released_lock);
		released[released_count++ % RELEASED_MAX] = st;
	}
	return true;
}
