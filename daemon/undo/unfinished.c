/* Turns whose end was not recorded. */
#include "daemon/undo/unfinished.h"

#include "common/mem.h"

static void close_turns(struct ledger *l, const struct step_list *turns, int64_t crash)
{
	AUTO(mem) char *id = xformat("%jd", (intmax_t)crash);
	for (const struct step *turn = turns->items; turn < turns->items + turns->count; turn++) {
		ledger_add_gap(l, turn->id, GAP_UNFINISHED, "");
		if (crash)
			ledger_add_gap(l, turn->id, GAP_SET_APART, id);
		ledger_close_turn(l, turn->id, true);
	}
}

bool unfinished_settle(const struct scan_request *r, struct err *e)
{
	struct ledger *l = r->ledger;
	ledger_begin(l);
	AUTO(step_list) struct step_list turns = ledger_open_turns(l);
	if (!turns.count)
		return ledger_commit(l, e);
	int64_t crash = ledger_add_step(l, turns.items[turns.count - 1].session, STEP_CRASH);
	struct scan_request scan = { l, r->authority, r->root, .culprit = crash,
				     .order = r->order };
	if (!ledger_commit(l, e))
		return false;
	bool scanned = scan_workspace(&scan, e);
	ledger_begin(l);
	if (!ledger_changed_files(l, crash, 0, &(struct strv){ 0 }))
		ledger_remove_step(l, TAKE(crash, 0));
	if (scanned)
		close_turns(l, &turns, crash);
	return ledger_commit(l, e) && scanned;
}

bool unfinished_catch_up(struct ledger_task *t, const struct authority *a, struct err *e)
{
	struct workspace *w = t->workspace;
	if (!workspace_find_root(w, a->invocation->directory, t->open_turns, e))
		return false;
	atomic_int order = SCAN_ON;
	struct scan_request r = { w->ledger, a, w->root, .order = &order };
	return t->open_turns || unfinished_settle(&r, e);
}
