/* Listing a workspace's checkpoints. */
#include "daemon/undo/listing.h"

#include "common/mem.h"
#include "daemon/undo/unfinished.h"

enum { PATHS_SHOWN = 20 };

static const char *const kind_names[] = {
	[STEP_TURN] = "turn",	    [STEP_UNDO] = "undo",   [STEP_REDO] = "redo",
	[STEP_RESTORE] = "restore", [STEP_CRASH] = "crash",
};

struct listing {
	struct ledger_task task;
	char *session;
	struct authority *authority;
	struct page page;
	json_object *result;
	review_cb *done;
	void *data;
};

void listing_set_id(json_object *object, const char *key, int64_t id)
{
	AUTO(mem) char *text = xformat("%jd", (intmax_t)id);
	json_set_str(object, key, text);
}

static json_object *describe(struct ledger *l, const struct step *step)
{
	AUTO(strv) struct strv paths = { 0 };
	json_object *row = json_object_new_object();
	listing_set_id(row, "id", step->id);
	json_set_str(row, "kind", step->kind < COUNT(kind_names) ? kind_names[step->kind] : "turn");
	json_set_str(row, "sessionID", step->session);
	json_set(row, "time", step->time_ms ? json_object_new_int64(step->time_ms) : NULL);
	json_set_bool(row, "undone",
		      step->standing == STANDING_UNDONE || step->standing == STANDING_ABANDONED);
	json_set_int(row, "fileCount",
		     (int64_t)ledger_changed_files(l, step->id, PATHS_SHOWN, &paths));
	json_set(row, "paths", json_from_strv(&paths));
	return row;
}

static bool listing_work(struct ledger_task *t, struct err *e)
{
	struct listing *listing = OWNER(t, struct listing, task);
	struct ledger *l = t->workspace->ledger;
	size_t rows = listing->page.rows;
	if (!unfinished_catch_up(t, listing->authority, e))
		return false;
	ledger_begin(l);
	AUTO(step_list)
	struct step_list steps = ledger_steps(l, listing->session, page_bound(&listing->page) - 1,
					      (int64_t)rows + 1);
	for (size_t i = 0; i < steps.count && i < rows; i++)
		json_push(json_at(listing->result, "data"), describe(l, &steps.items[i]));
	if (steps.count > rows)
		listing_set_id(listing->result, "next", steps.items[rows - 1].id);
	return ledger_commit(l, e);
}

static void listing_on_done(struct ledger_task *t, const struct err *failure)
{
	AUTO(mem) struct listing *listing = OWNER(t, struct listing, task);
	review_deliver(listing->result, failure, listing->done, listing->data);
	drop_authority(&listing->authority);
	free(listing->session);
}

void listing_start(const char *session, struct authority *a, const struct page *page,
		   review_cb *done, void *data)
{
	AUTO(workspace) struct workspace *w = workspace_hold(a->invocation->directory);
	struct listing *listing = NEW(struct listing);
	*listing = (struct listing){ .task = { .work = listing_work, .done = listing_on_done },
				     .session = xstrdup(session),
				     .authority = authority_ref(a),
				     .page = { page->cursor, page->rows, .newest_first = true },
				     .result = review_new_page(),
				     .done = done,
				     .data = data };
	workspace_submit(w, &listing->task);
}
