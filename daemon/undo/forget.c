/* Removing the checkpoints of sessions that are archived or deleted. */
#include "daemon/undo/forget.h"

#include "common/log.h"
#include "common/mem.h"
#include "daemon/undo/queue.h"
#include "daemon/undo/space.h"

/* Goes through the ledgers one by one. */
struct forgetting {
	struct job job;
	const struct strv *sessions;
	struct strv ledgers;
	size_t visited;
	void (*done)(void *data);
	void *data;
};

static bool forget_work(struct job *j, struct err *e)
{
	struct forgetting *f = OWNER(j, struct forgetting, job);
	struct ledger *l = j->workspace->ledger;
	ledger_begin(l);
	STRV_EACH (session, f->sessions)
		ledger_forget(l, session);
	if (j->turns || ledger_has_steps(l) || ledger_failed(l))
		return ledger_commit(l, e);
	ledger_destroy(TAKE(j->workspace->ledger, NULL));
	return true;
}

static void forget_next(struct job *j, const struct err *failure)
{
	struct forgetting *f = OWNER(j, struct forgetting, job);
	if (failure)
		log_line(LOG_WARNING, "cannot remove checkpoints: %s", failure->msg);
	if (f->visited < f->ledgers.count) {
		AUTO(workspace)
		struct workspace *w = workspace_hold_stored(f->ledgers.items[f->visited++]);
		workspace_submit(w, j);
		return;
	}
	f->done(f->data);
	drop_strv(&f->ledgers);
	free(f);
}

void undo_forget(const struct strv *sessions, void (*done)(void *data), void *data)
{
	struct forgetting *f = NEW(struct forgetting);
	*f = (struct forgetting){ .job = { .work = forget_work, .done = forget_next },
				  .sessions = sessions,
				  .done = done,
				  .data = data };
	if (sessions->count)
		space_ledger_names(&f->ledgers);
	forget_next(&f->job, NULL);
}
