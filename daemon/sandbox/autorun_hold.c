/* Holding the autorun files that a command makes, until the user trusts them. */
#include "daemon/sandbox/autorun_hold.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/sandbox/autorun.h"
#include "daemon/sandbox/git/repair.h"
#include "daemon/sandbox/git/watch.h"
#include "daemon/sandbox/policy.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/queue.h>
#include <uv.h>

enum { LOOK_EVERY_MS = 100, NOTES_MAX = 32, SUFFIX_DIGITS = 8 };

/* A file that is the user's. */
struct admitted {
	char *path;
	bool mounted; /* the command cannot change it; otherwise it must stay as `st` says */
	struct stat st;
};

struct autorun_watch {
	LIST_ENTRY(autorun_watch) link;
	char *session;
	int64_t began_ns;
	struct strv roots, told;
	struct admitted *admitted;
	size_t admitted_count;
	void (*on_note)(void *data, const char *note);
	void *data;
};

static LIST_HEAD(, autorun_watch) running;
static uv_timer_t timer;

static void find_present(const struct autorun_watch *w, struct strv *out)
{
	AUTO(strv) struct strv entries = { 0 };
	autorun_find_entries(&w->roots, &entries);
	autorun_list_present(&entries, out);
}

static void admit(struct autorun_watch *w, const char *path, bool mounted)
{
	struct admitted *a = PUSH(w->admitted, w->admitted_count);
	*a = (struct admitted){ .path = xstrdup(path), .mounted = mounted };
	stat(path, &a->st);
}

/* The tree may come upon an old file late. One that was moved or linked in is old as well, but
 * then something on its way has changed. */
static bool could_be_new(const struct autorun_watch *w, const char *path)
{
	struct stat st;
	if (stat(path, &st) < 0 || file_time(st.st_ctim) >= w->began_ns)
		return true;
	for (AUTO(mem) char *at = xstrdup(path); *at && !strv_has(&w->roots, at);
	     *strrchr(at, '/') = 0)
		if (lstat(at, &st) < 0 || file_time(st.st_ctim) >= w->began_ns)
			return true;
	AUTO(mem) char *real = file_real_path(path);
	return !str_eq(real, path) && policy_covers(&w->roots, real);
}

static bool is_planted(const struct autorun_watch *w, const char *path)
{
	struct stat st;
	for (size_t i = w->admitted_count; i-- > 0;)
		if (str_eq(w->admitted[i].path, path))
			return !w->admitted[i].mounted && stat(path, &st) == 0 &&
			       !file_stamps_equal(&st, &w->admitted[i].st);
	return could_be_new(w, path);
}

/* Destroys nothing: what is called `to` already gets a name of its own. Leaves errno on failure. */
static bool rename_keeping(int directory, const char *from, const char *to)
{
	struct id id = id_new("");
	AUTO(mem)
	char *older = xformat("%.200s.before-%s", to, id.text + strlen(id.text) - SUFFIX_DIGITS);
	return (renameat(directory, to, directory, older) == 0 || errno == ENOENT) &&
	       renameat(directory, from, directory, to) == 0;
}

/* Any command that runs there may have made the file, so each is told. */
static void tell(const char *path, const char *note)
{
	AUTO(strv) struct strv sessions = { 0 };
	struct autorun_watch *w;
	LIST_FOREACH (w, &running, link) {
		if (!policy_covers(&w->roots, path) || strv_has(&w->told, path) ||
		    w->told.count == NOTES_MAX)
			continue;
		strv_add(&w->told, path);
		strv_add_once(&sessions, w->session);
		if (w->on_note)
			w->on_note(w->data, note);
	}
	STRV_EACH (session, &sessions)
		git_watch_tell(session, note);
}

/* If a link leads to the file, the link is held. */
static void hold(const char *path)
{
	AUTO(mem) char *found = xstrdup(path);
	AUTO(fd) int directory = git_open_parent(found);
	AUTO(mem) char *held = xformat("%s" AUTORUN_HELD, found);
	bool done = directory >= 0 && rename_keeping(directory, path_name(found), path_name(held));
	if (!done && errno == ENOENT)
		return;
	AUTO(mem)
	char *outcome = done ? xformat("It is held as %s, until the user has read it and run "
				       "`zuno trust`.",
				       held)
			     : xformat("It could NOT be held (%m). Read it before you open the "
				       "project with such a program.");
	AUTO(mem)
	char *note =
		xformat("%s appeared or changed while a command ran. Another agent or an editor "
			"would start programs from it, outside the sandbox. %s",
			path, outcome);
	tell(path, note);
}

static void check(const struct autorun_watch *w)
{
	AUTO(strv) struct strv present = { 0 };
	find_present(w, &present);
	STRV_EACH (path, &present)
		if (is_planted(w, path) && autorun_is_armed(path))
			hold(path);
}

static void check_all(UNUSED uv_timer_t *handle)
{
	const struct autorun_watch *w;
	LIST_FOREACH (w, &running, link)
		check(w);
}

/* Before the command, every file is the user's. After it, those that were closed to it are. */
static struct autorun_watch *watch_new(const char *session, const struct strv *roots,
				       const struct strv *closed, bool before_command)
{
	struct autorun_watch *w = NEW(struct autorun_watch);
	w->session = xstrdup(session);
	w->began_ns = file_clock_begin();
	strv_extend(&w->roots, roots->items);
	AUTO(strv) struct strv present = { 0 };
	find_present(w, &present);
	STRV_EACH (path, &present) {
		AUTO(mem) char *real = file_real_path(path);
		bool mounted = policy_covers(closed, real) || !policy_covers(roots, real);
		if (before_command || policy_covers(closed, real))
			admit(w, path, mounted);
	}
	if (!timer.loop) {
		uv_timer_init(uv_default_loop(), &timer);
		uv_unref((uv_handle_t *)&timer);
	}
	if (LIST_EMPTY(&running))
		uv_timer_start(&timer, check_all, LOOK_EVERY_MS, LOOK_EVERY_MS);
	LIST_INSERT_HEAD(&running, w, link);
	return w;
}

struct autorun_watch *autorun_watch_begin(const struct resolved_policy *r,
					  void (*on_note)(void *data, const char *note), void *data)
{
	const struct sandbox_policy *p = &r->confinement;
	struct autorun_watch *w = watch_new(p->session, &p->writable, &p->protected, true);
	w->on_note = on_note;
	w->data = data;
	return w;
}

void autorun_recover(const char *session, const struct strv *roots, const struct strv *closed,
		     int64_t since_s)
{
	struct autorun_watch *w = watch_new(session, roots, closed, false);
	w->began_ns = since_s * SECOND_NS;
	autorun_watch_end(w);
}

void autorun_watch_end(struct autorun_watch *w)
{
	if (w)
		check(w);
	autorun_watch_cancel(w);
}

void autorun_watch_cancel(struct autorun_watch *w)
{
	if (!w)
		return;
	LIST_REMOVE(w, link);
	if (LIST_EMPTY(&running))
		uv_timer_stop(&timer);
	for (size_t i = 0; i < w->admitted_count; i++)
		free(w->admitted[i].path);
	free(w->admitted);
	free(w->session);
	drop_strv(&w->roots);
	drop_strv(&w->told);
	free(w);
}

bool autorun_release(const char *held, struct err *e)
{
	AUTO(mem) char *found = xstrdup(held);
	AUTO(mem) char *path = xstrndup(held, strlen(held) - strlen(AUTORUN_HELD));
	AUTO(fd) int directory = git_open_parent(found);
	if (directory < 0 || !str_eq(found, held) ||
	    !rename_keeping(directory, path_name(held), path_name(path)))
		return fail(e, ERR_IO, errno, "cannot rename %s; do that yourself", held);

	/* A command that is still running has no mount on it. */
	struct autorun_watch *w;
	LIST_FOREACH (w, &running, link) {
		AUTO(strv) struct strv present = { 0 };
		find_present(w, &present);
		STRV_EACH (file, &present)
			if (path_within(file, path))
				admit(w, file, false);
	}
	return true;
}
