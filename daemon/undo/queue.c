/* The work on each workspace's ledger. */
#include "daemon/undo/queue.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/base/lane.h"
#include "daemon/undo/file_state.h"
#include "daemon/undo/space.h"

#include <fcntl.h>
#include <malloc.h>

enum { LONG_TASK_NS = 20000000 };

static LIST_HEAD(, workspace) workspaces;

struct workspace *workspace_hold_stored(const char *name)
{
	AUTO(mem) char *directory = space_directory(), *file = path_join(directory, name);
	struct workspace *w = LIST_FIRST(&workspaces);
	while (w && !str_eq(w->file, file))
		w = LIST_NEXT(w, link);
	if (!w) {
		w = NEW(struct workspace);
		w->file = TAKE(file, NULL);
		w->root = -1;
		STAILQ_INIT(&w->tasks);
		LIST_INSERT_HEAD(&workspaces, w, link);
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
	LIST_REMOVE(w, link);
	if (w->ledger)
		ledger_close(w->ledger);
	drop_activity(&w->activity);
	drop_fd(&w->root);
	free(w->file);
	free(w);
}

static void task_work(void *data)
{
	struct ledger_task *t = data;
	struct workspace *w = t->workspace;
	uint64_t began_ns = uv_hrtime();
	t->opened = w->ledger || ledger_open(w->file, t->creates, &w->ledger, &t->failure);
	if (t->opened && t->work(t, &t->failure))
		t->failure.kind = 0;
	/* Closing removes the journal, which is better done here than on the loop. */
	if (w->ledger && t->turns == (unsigned)t->ends_turn)
		ledger_close(TAKE(w->ledger, NULL));
	/* The allocator would otherwise keep the most memory that a task ever used. */
	if (uv_hrtime() - began_ns > LONG_TASK_NS)
		malloc_trim(0);
}

static void start_next(struct workspace *w);

static void task_on_worked(void *data)
{
	struct ledger_task *t = data;
	struct workspace *w = t->workspace;
	struct err failure = t->failure;
	STAILQ_REMOVE_HEAD(&w->tasks, link);
	t->done(t, failure.kind ? &failure : NULL);
	w->running = false;
	start_next(w);
	drop_workspace(&w);
	host_release();
}

/* A task sees the workspace as the one before has left it, so it is prepared only now. */
static void start_next(struct workspace *w)
{
	struct ledger_task *t = STAILQ_FIRST(&w->tasks);
	if (!t || TAKE(w->running, true))
		return;
	t->turns = w->turns;
	t->open_turns = w->open_turns;
	if (t->prepare)
		t->prepare(t);
	lane_run(w->file, task_work, task_on_worked, t);
}

void workspace_submit(struct workspace *w, struct ledger_task *t)
{
	t->workspace = w;
	w->holds++;
	host_hold();
	STAILQ_INSERT_TAIL(&w->tasks, t, link);
	start_next(w);
}

bool workspace_find_root(struct workspace *w, const char *directory, bool keep, struct err *e)
{
	AUTO(fd) int named = hold_directory(AT_FDCWD, directory);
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
