/* Removing the checkpoints of sessions that are archived or deleted. */
#include "daemon/undo/forget.h"

#include "common/log.h"
#include "common/mem.h"
#include "daemon/undo/queue.h"
#include "daemon/undo/space.h"

/* Goes through the ledgers one by one. */
struct forgetting {
	uv_work_t listing;
	struct ledger_task task;
	const struct strv *sessions;
	struct strv ledgers;
	size_t visited;
	void (*done)(void *data);
	void *data;
};

static bool forget_work(struct ledger_task *t, struct err *e)
{
	struct forgetting *f = OWNER(t, struct forgetting, task);
	struct ledger *l = t->workspace->ledger;
	ledger_begin(l);
	STRV_EACH (session, f->sessions)
		ledger_forget(l, session);
	if (t->turns || ledger_has_steps(l) || ledger_failed(l))
		return ledger_commit(l, e);
	ledger_destroy(TAKE(t->workspace->ledger, NULL));
	return true;
}

static void forget_next(struct ledger_task *t, const struct err *failure)
{
	struct forgetting *f = OWNER(t, struct forgetting, task);
	if (failure)
		log_line(LOG_WARNING, "cannot remove checkpoints: %s", failure->msg);
	if (f->visited < f->ledgers.count) {
		AUTO(workspace)
		struct workspace *w = workspace_hold_stored(f->ledgers.items[f->visited++]);
		workspace_submit(w, t);
		return;
	}
	f->done(f->data);
	drop_strv(&f->ledgers);
	free(f);
}

static void list_off_loop(uv_work_t *listing)
{
	struct forgetting *f = OWNER(listing, struct forgetting, listing);
	if (f->sessions->count)
		space_ledger_names(&f->ledgers);
}

static void forgetting_on_listed(uv_work_t *listing, UNUSED int status)
{
	forget_next(&OWNER(listing, struct forgetting, listing)->task, NULL);
}

void undo_forget(const struct strv *sessions, void (*done)(void *data), void *data)
{
	struct forgetting *f = NEW(struct forgetting);
	*f = (struct forgetting){ .task = { .work = forget_work, .done = forget_next },
				  .sessions = sessions,
				  .done = done,
				  .data = data };
	uv_queue_work(uv_default_loop(), &f->listing, list_off_loop, forgetting_on_listed);
}
