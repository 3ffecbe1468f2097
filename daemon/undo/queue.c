/* The work on each workspace's ledger. */
#include "daemon/undo/queue.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/host.h"

#include <malloc.h>

/* Jobs can be long, and must leave the thread pool room for the rest of the daemon. */
enum { RUNNING_MAX = 2, LONG_JOB_NS = 20000000 };

#define SUFFIX ".db"

/* The one that has waited longest comes first. */
static TAILQ_HEAD(, workspace) workspaces = TAILQ_HEAD_INITIALIZER(workspaces);
static unsigned running;

static char *ledgers_directory(void)
{
	return path_join(host.dirs.data, "checkpoints");
}

void workspaces_stored(struct strv *out)
{
	AUTO(mem) char *path = ledgers_directory();
	AUTO(strv) struct strv names = { 0 };
	file_list(path, &names);
	STRV_EACH (name, &names)
		if (str_ends(name, SUFFIX))
			strv_add(out, name);
}

struct workspace *workspace_hold_stored(const char *name)
{
	AUTO(mem) char *directory = ledgers_directory(), *file = path_join(directory, name);
	struct workspace *w = TAILQ_FIRST(&workspaces);
	while (w && !str_eq(w->file, file))
		w = TAILQ_NEXT(w, link);
	if (!w) {
		w = NEW(struct workspace);
		w->file = TAKE(file, NULL);
		STAILQ_INIT(&w->jobs);
		TAILQ_INSERT_TAIL(&workspaces, w, link);
	}
	w->holds++;
	return w;
}

struct workspace *workspace_hold(const char *directory)
{
	struct digest digest = digest_of_str(directory);
	AUTO(mem) char *name = xformat("%s" SUFFIX, digest.hex);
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
	free(w->file);
	free(w);
}

static void work_off_loop(uv_work_t *request)
{
	struct workspace *w = OWNER(request, struct workspace, request);
	struct job *j = request->data;
	uint64_t began_ns = uv_hrtime();
	if ((w->ledger || ledger_open(w->file, j->creates, &w->ledger, &j->failure)) &&
	    j->work(j, &j->failure))
		j->failure.kind = 0;
	/* Each thread of the pool would otherwise keep the most memory that a job ever used. */
	if (uv_hrtime() - began_ns > LONG_JOB_NS)
		malloc_trim(0);
}

static void dispatch(void);

static void workspace_on_worked(uv_work_t *request, UNUSED int status)
{
	struct workspace *w = OWNER(request, struct workspace, request);
	struct job *j = request->data;
	struct err failure = j->failure;
	STAILQ_REMOVE_HEAD(&w->jobs, link);
	j->done(j, failure.kind ? &failure : NULL);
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
		struct job *j = STAILQ_FIRST(&w->jobs);
		if (!j || w->running || running == RUNNING_MAX)
			continue;
		w->running = true;
		running++;
		if (j->prepare)
			j->prepare(j);
		w->request.data = j;
		uv_queue_work(uv_default_loop(), &w->request, work_off_loop, workspace_on_worked);
	}
}

void workspace_submit(struct workspace *w, struct job *j)
{
	j->workspace = w;
	w->holds++;
	host_hold();
	STAILQ_INSERT_TAIL(&w->jobs, j, link);
	dispatch();
}
