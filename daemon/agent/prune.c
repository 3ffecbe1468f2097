/* Archiving and deleting sessions. */
#include "daemon/agent/prune.h"

#include "common/defer.h"
#include "common/file.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/agent/session.h"
#include "daemon/base/host.h"
#include "daemon/call/background.h"
#include "daemon/call/call.h"
#include "daemon/call/standing_answers.h"
#include "daemon/files/seen.h"
#include "daemon/lsp/server.h"
#include "daemon/mcp/pool.h"
#include "daemon/process/broker_link.h"
#include "daemon/process/saved_output_quota.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"
#include "daemon/store/sweep.h"
#include "daemon/undo/forget.h"

#include <sys/param.h>
#include <uv.h>

enum { SLICE_SESSIONS = 64 };

struct pruning {
	STAILQ_ENTRY(pruning) link;
	struct prune_request request;
	prune_done_fn *done;
	void *data;
	struct strv candidates, selected;
	size_t considered;
	size_t awaited;	   /* before files are removed: the choosing, and the broker's releases */
	json_object *seen; /* the selected ids, as keys */
	json_object *excluded;
	struct err failure;
	struct squeeze squeeze;
	uv_work_t work;
};

static STAILQ_HEAD(, pruning) queue = STAILQ_HEAD_INITIALIZER(queue);

static void resume(void);

static void pruning_on_synced(UNUSED void *data, const struct err *failure)
{
	struct pruning *p = STAILQ_FIRST(&queue);
	AUTO(json) json_object *result = json_object_new_object();
	json_set(result, "selected_session_ids", json_from_strv(&p->selected));
	json_set(result, "excluded", p->excluded);
	failure = p->failure.kind ? &p->failure : failure;
	if (p->done)
		p->done(p->data, result, failure);
	else if (failure)
		log_line(LOG_ERR, "cannot finish deleting sessions: %s", failure->msg);
	STAILQ_REMOVE_HEAD(&queue, link);
	drop_strv(&p->candidates);
	drop_strv(&p->selected);
	drop_json(&p->seen);
	free(p);
	if (!STAILQ_EMPTY(&queue))
		resume();
	host_release();
}

static void pruning_on_swept(const struct err *failure)
{
	if (failure)
		STAILQ_FIRST(&queue)->failure = *failure;
	store_sync(pruning_on_synced, NULL);
}

static void remove_files(uv_work_t *work)
{
	struct pruning *p = OWNER(work, struct pruning, work);
	for (size_t i = 0; p->request.apply && i < p->selected.count; i++) {
		AUTO(mem) char *directory = host_session_path(p->selected.items[i], NULL);
		file_remove_tree(directory, &p->failure);
	}
}

static void pruning_on_removed(uv_work_t *work, UNUSED int status)
{
	struct pruning *p = OWNER(work, struct pruning, work);
	if (p->request.apply && p->request.delete &&p->selected.count)
		sweep_start(&p->selected, pruning_on_swept);
	else
		pruning_on_swept(NULL);
}

static void pruning_on_forgotten(void *data)
{
	struct pruning *p = data;
	if (p->request.apply)
		saved_quota_forget(&p->selected);
	uv_queue_work(uv_default_loop(), &p->work, remove_files, pruning_on_removed);
}

static void pruning_on_released(void *data)
{
	struct pruning *p = data;
	if (--p->awaited)
		return;
	if (p->request.apply)
		undo_forget(&p->selected, pruning_on_forgotten, p);
	else
		pruning_on_forgotten(p);
}

/* Why a session stays; NULL if it and all of `family` can go. */
static const char *obstacle(struct pruning *p, const char *id, struct strv *family)
{
	AUTO(stored_session) struct stored_session session = { 0 };
	struct err e;
	if (!sessions_get(id, &session, &e))
		return "not_found";
	bool visible = !p->request.roots || path_within_any(session.directory, p->request.roots);
	if (!visible || !sessions_family(id, family, &e))
		return "not_found";
	STRV_EACH (member, family)
		if (session_working(member) || calls_open(member) || background_running(member))
			return "busy";
	return NULL;
}

static void consider(struct pruning *p, const char *id, struct strv *chosen)
{
	AUTO(strv) struct strv family = { 0 };
	if (json_at(p->seen, id))
		return;
	const char *reason = obstacle(p, id, &family);
	if (reason) {
		json_push(p->excluded, json_strings("id", id, "reason", reason));
		return;
	}
	STRV_EACH (member, &family) {
		if (json_at(p->seen, member))
			continue;
		json_set_bool(p->seen, member, true);
		strv_add(chosen, member);
		if (p->request.apply && p->request.delete)
			sweep_doom(member);
		else if (p->request.apply)
			sessions_set_archived(member, true);
	}
}

/* Takes one slice of the candidates in each turn of the loop. */
static void choose_slice(void *data)
{
	struct pruning *p = data;
	AUTO(strv) struct strv chosen = { 0 };
	size_t slice = p->squeeze.cramped ? 1 : SLICE_SESSIONS, excluded = json_count(p->excluded);
	size_t end = MIN(p->considered + slice, p->candidates.count);
	store_begin();
	for (size_t i = p->considered; i < end; i++)
		consider(p, p->candidates.items[i], &chosen);
	bool stored = store_commit(&p->failure);
	if (store_make_room(&p->squeeze, &p->failure, resume)) {
		STRV_EACH (id, &chosen)
			json_object_object_del(p->seen, id);
		json_object_array_del_idx(p->excluded, excluded,
					  json_count(p->excluded) - excluded);
		return;
	}
	p->considered = end;
	for (size_t i = 0; stored && i < chosen.count; i++) {
		strv_add(&p->selected, chosen.items[i]);
		if (!p->request.apply)
			continue;
		grants_withdraw(chosen.items[i]);
		seen_forget(chosen.items[i]);
		lsp_forget(chosen.items[i]);
		mcp_pool_release(chosen.items[i]);
		p->awaited += broker_release(chosen.items[i], pruning_on_released, p);
	}
	if (!stored || p->considered == p->candidates.count)
		pruning_on_released(p);
	else
		resume();
}

static void resume(void)
{
	defer(choose_slice, STAILQ_FIRST(&queue));
}

static struct pruning *enqueue(const struct prune_request *r)
{
	struct pruning *p = NEW(struct pruning);
	p->request = *r;
	p->awaited = 1;
	p->seen = json_object_new_object();
	p->excluded = json_object_new_array();
	host_hold();
	STAILQ_INSERT_TAIL(&queue, p, link);
	if (STAILQ_FIRST(&queue) == p)
		resume();
	return p;
}

void prune_start(const struct prune_request *r, prune_done_fn *done, void *data)
{
	struct pruning *p = enqueue(r);
	strv_extend(&p->candidates, r->sessions->items);
	p->done = done;
	p->data = data;
}

bool prune_resume(struct err *e)
{
	AUTO(strv) struct strv doomed = { 0 };
	if (!sweep_doomed(&doomed, e))
		return false;
	if (doomed.count)
		enqueue(&(struct prune_request){ .delete = true, .apply = true })->selected =
			TAKE(doomed, (struct strv){ 0 });
	return true;
}

bool prune_restore(const char *session, struct err *e)
{
	AUTO(strv) struct strv family = { 0 };
	if (!sessions_family(session, &family, e))
		return false;
	store_begin();
	STRV_EACH (member, &family)
		sessions_set_archived(member, false);
	return store_commit(e);
}
