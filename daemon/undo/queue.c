/* The work on each workspace's ledger. */
#include "daemon/undo/queue.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/undo/file_state.h"
#include "daemon/undo/space.h"

#include <malloc.h>

/* Tasks can be long, and must leave the thread pool room for the rest of the daemon. */
enum { RUNNING_MAX = 2, LONG_JOB_NS = 20000000 };

/* The one that has waited longest comes first. */
static TAILQ_HEAD(, workspace) workspaces = TAILQ_HEAD_INITIALIZER(workspaces);
static unsigned running;

struct workspace *workspace_hold_stored(const char *name)
{
	AUTO(mem) char *directory = space_directory(), *file = path_join(directory, name);
	struct workspace *w = TAILQ_FIRST(&workspaces);
	while (w && !str_eq(w->file, file))
		w = TAILQ_NEXT(w, link);
	if (!w) {
		w = NEW(struct workspace);
		w->file = TAKE(file, NULL);
		w->root = -1;
		STAILQ_INIT(&w->tasks);
		TAILQ_INSERT_TAIL(&workspaces, w, link);
	}
	w->holds++;
	return w;
}

struct workspace *workspace_hold(const char *directory)
{
	AUTO(mem) char *name = space_ledger_name(directory);
	return workspace_hold_stored(name);
}

void drop_workspace(struct workspace **held)
{
	struct workspace *w = TAKE(*held, NULL);
	if (!w || --w->holds)
		return;
	TAILQ_REMOVE(&workspaces, w, link);
	if (w->ledger)
		ledger_close(w->ledger);
	drop_activity(&w->activity);
	drop_fd(&w->root);
	free(w->file);
	free(w);
}

static void work_off_loop(uv_work_t *request)
{
	struct workspace *w = OWNER(request, struct workspace, request);
	struct ledger_task *t = request->data;
	uint64_t began_ns = uv_hrtime();
	if ((w->ledger || ledger_open(w->file, t->creates, &w->ledger, &t->failure)) &&
	    t->work(t, &t->failure))
		t->failure.kind = 0;
	/* Each thread of the pool would otherwise keep the most memory that a task ever used. */
	if (uv_hrtime() - began_ns > LONG_JOB_NS)
		malloc_trim(0);
}

static void dispatch(void);

static void workspace_on_worked(uv_work_t *request, UNUSED int status)
{
	struct workspace *w = OWNER(request, struct workspace, request);
	struct ledger_task *t = request->data;
	struct err failure = t->failure;
	STAILQ_REMOVE_HEAD(&w->tasks, link);
	t->done(t, failure.kind ? &failure : NULL);
	w->running = false;
	running--;
	TAILQ_REMOVE(&workspaces, w, link);
	TAILQ_INSERT_TAIL(&workspaces, w, link);
	drop_workspace(&w);
	dispatch();
	host_release();
}

static void dispatch(void)
{
	struct workspace *w;
	TAILQ_FOREACH (w, &workspaces, link) {
		struct ledger_task *t = STAILQ_FIRST(&w->tasks);
		if (!t || w->running || running == RUNNING_MAX)
			continue;
		w->running = true;
		running++;
		t->turns = w->turns;
		t->open_turns = w->open_turns;
		if (t->prepare)
			t->prepare(t);
		w->request.data = t;
		uv_queue_work(uv_default_loop(), &w->request, work_off_loop, workspace_on_worked);
	}
}

void workspace_submit(struct workspace *w, struct ledger_task *t)
{
	t->workspace = w;
	w->holds++;
	host_hold();
	STAILQ_INSERT_TAIL(&w->tasks, t, link);
	dispatch();
}

bool workspace_find_root(struct workspace *w, const char *directory, bool keep, struct err *e)
{
	AUTO(fd) int named = hold_root(directory);
	if (keep && w->root >= 0) {
		struct stat held, found;
		return named < 0 ||
		       (fstat(w->root, &held) == 0 && fstat(named, &found) == 0 &&
			file_is_same(&held, &found)) ||
		       fail(e, ERR_CONFLICT, 0, "another directory has taken the place of %s",
			    directory);
	}
	if (named < 0)
		return fail(e, ERR_IO, errno, "cannot open %s", directory);
	drop_fd(&w->root);
	w->root = TAKE(named, -1);
	return true;
}
