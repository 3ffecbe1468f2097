/* Undoing and redoing a session's turns, and restoring a checkpoint. */
#include "daemon/undo/undo.h"

#include "common/log.h"
#include "common/mem.h"
#include "daemon/undo/foresee.h"
#include "daemon/undo/listing.h"
#include "daemon/undo/report.h"
#include "daemon/undo/selection.h"
#include "daemon/undo/sweep.h"
#include "daemon/undo/unfinished.h"

struct undoing {
	struct ledger_task task;
	struct undo_request request;
	struct authority *authority;
	json_object *result;
	struct buf note;
	undo_cb *done;
	void *data;
};

static bool nothing_to_do(const struct undo_request *r, struct err *e)
{
	if (r->kind == STEP_RESTORE)
		return fail(e, ERR_NOT_FOUND, 0,
			    "this workspace has no checkpoint %jd; see `zuno checkpoint list`",
			    (intmax_t)r->step);
	return fail(
		e, ERR_CONFLICT, 0,
		r->kind == STEP_REDO
			? "nothing to redo: no turn of this session is undone"
			: "nothing to undo: no turn of this session has changes left to revert. Commands "
			  "that you ran yourself are not recorded");
}

/* Fills in the request's step and session. */
static bool find_step(struct undo_request *r, struct ledger *l, struct err *e)
{
	if (r->kind == STEP_RESTORE) {
		AUTO(step_list) struct step_list found = ledger_steps(l, NULL, r->step, 1);
		if (!found.count || found.items->id != r->step)
			return nothing_to_do(r, e);
		r->session = id_from(found.items->session);
		return true;
	}
	int64_t next = ledger_next_turn(l, r->session.text, r->kind == STEP_REDO);
	if (next && r->step && r->step != next)
		return fail(e, ERR_CONFLICT, 0, "another turn is next by now; look at it first");
	return (r->step = next) || nothing_to_do(r, e);
}

static bool find_changes(const struct undo_request *r, struct restore_plan *plan, struct err *e)
{
	struct change_list *changes = &plan->changes;
	*changes = ledger_changes(plan->ledger, r->step);
	for (size_t i = 0; r->kind == STEP_REDO && i < changes->count; i++) {
		struct change *c = &changes->items[i];
		c->old = TAKE(c->new, c->old);
	}
	const char *unknown = selection_find_unused(&r->only, changes)
				      ?: selection_find_unused(&r->except, changes);
	if (unknown)
		return fail(e, ERR_NOT_FOUND, 0,
			    "checkpoint %jd does not hold %s; a dry run lists what it holds",
			    (intmax_t)r->step, unknown);
	if (r->only.count)
		selection_keep(&r->only, changes);
	return true;
}

/* Returns the step that holds what the plan will replace; 0 if it replaces nothing. */
static int64_t record_step(const struct undo_request *r, const struct restore_plan *plan)
{
	int64_t step = 0;
	for (size_t i = 0; i < plan->changes.count; i++) {
		struct change c = plan->changes.items[i];
		if (plan->results[i].result != RESTORE_DONE || c.new.gap)
			continue;
		step = step ?: ledger_add_step(plan->ledger, r->session.text, r->kind);
		c.old = TAKE(c.new, c.old);
		ledger_add_change(plan->ledger, step, &c);
	}
	return step;
}

/* Everything is on the disk before a file is touched. The turn is halfway meanwhile, so that after
 * a kill or a full disk either undo or redo can finish the task. */
static bool prepare(struct undoing *u, struct restore_plan *plan, int64_t *kept, struct err *e)
{
	struct undo_request *r = &u->request;
	struct ledger *l = plan->ledger;
	ledger_begin(l);
	bool found = find_step(r, l, e) && find_changes(r, plan, e);
	struct foresight how = { u->authority, &r->except, .forced = r->kind == STEP_RESTORE,
				 .resumes = ledger_standing(l, r->step) == STANDING_HALFWAY,
				 .keeps = !r->dry_run };
	if (found)
		foresee(plan, &how);
	if (found && !r->dry_run) {
		*kept = record_step(r, plan);
		if (r->kind != STEP_RESTORE)
			ledger_set_standing(l, r->step, STANDING_HALFWAY);
	}
	return ledger_commit(l, e) ? found : fail_in(e, "no file was changed");
}

static bool ran_out_of_space(const struct restore_plan *plan)
{
	for (size_t i = 0; i < plan->changes.count; i++)
		if (plan->results[i].result == RESTORE_FAILED &&
		    (plan->results[i].problem == ENOSPC || plan->results[i].problem == EDQUOT))
			return true;
	return false;
}

static bool undo_work(struct ledger_task *t, struct err *e)
{
	struct undoing *u = OWNER(t, struct undoing, task);
	const struct undo_request *r = &u->request;
	struct ledger *l = t->workspace->ledger;
	if (r->kind == STEP_RESTORE && t->open_turns && !r->dry_run)
		return fail(
			e, ERR_CONFLICT, 0,
			"a turn is changing this workspace; wait for it, or interrupt it first");
	if (!unfinished_catch_up(t, u->authority, e))
		return false;
	AUTO(restore_plan) struct restore_plan plan = { l, .root = t->workspace->root };
	int64_t kept = 0;
	if (!prepare(u, &plan, &kept, e))
		return false;

	ledger_begin(l);
	if (!r->dry_run) {
		restore_carry_out(&plan);
		report_note(&plan, r->kind, &u->note);
	}
	u->result = report_result(&plan);
	listing_set_id(u->result, "step", r->step);
	if (kept)
		listing_set_id(u->result, "checkpoint", kept);
	if (!r->only.count)
		gaps_describe(l, r->step, json_at(u->result, "notCaptured"));
	if (r->kind != STEP_RESTORE && !r->dry_run && !ran_out_of_space(&plan))
		ledger_set_standing(l, r->step,
				    r->kind == STEP_UNDO ? STANDING_UNDONE : STANDING_LIVE);
	/* The files have changed, so this is no failure. The turn stays halfway. */
	if (!ledger_commit(l, e))
		log_line(LOG_WARNING, "cannot record the end of an undo: %s", e->msg);
	return true;
}

static void undo_on_done(struct ledger_task *t, const struct err *failure)
{
	AUTO(mem) struct undoing *u = OWNER(t, struct undoing, task);
	struct err nothing;
	if (failure && failure->kind == ERR_NOT_FOUND && !t->opened &&
	    !nothing_to_do(&u->request, &nothing))
		failure = &nothing;
	u->done(u->data, u->result, u->request.session.text, u->note.data, failure);
	if (u->note.size)
		sweep_soon();
	drop_buf(&u->note);
	drop_undo_request(&u->request);
	drop_authority(&u->authority);
}

void undo_start(struct undo_request *take_r, struct authority *a, undo_cb *done, void *data)
{
	AUTO(workspace) struct workspace *w = workspace_hold(a->invocation->directory);
	struct undoing *u = NEW(struct undoing);
	*u = (struct undoing){ .task = { .work = undo_work, .done = undo_on_done },
			       .request = TAKE(*take_r, (struct undo_request){ 0 }),
			       .authority = authority_ref(a),
			       .done = done,
			       .data = data };
	strv_sort(&u->request.only);
	strv_sort(&u->request.except);
	workspace_submit(w, &u->task);
}

void drop_undo_request(struct undo_request *r)
{
	drop_strv(&r->only);
	drop_strv(&r->except);
}
