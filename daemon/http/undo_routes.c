/* Routes that show, undo and redo what a session's turns changed. */
#include "common/mem.h"
#include "daemon/agent/session.h"
#include "daemon/gate/policy.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"
#include "daemon/tools/call.h"
#include "daemon/undo/review.h"
#include "daemon/undo/undo.h"

static void diff_on_page(void *data, json_object *take_page, const struct err *failure)
{
	struct deferred *d = data;
	AUTO(json) json_object *page = take_page;
	if (page && d->request) {
		size_t size;
		const char *text = json_text(page, &size);
		request_reply_text(TAKE(d->request, NULL), text, size);
	}
	deferred_end(d, NULL, failure);
}

bool route_diff(struct request *r, struct err *e)
{
	int64_t rows;
	if (!request_rows(r, &rows, e))
		return false;
	review_start(r->ids[0], session_directory(r->session), request_flag(r, "last"),
		     request_query(r, "cursor") ?: "", rows, diff_on_page, deferred_start(r));
	return true;
}

struct undoing {
	struct deferred *deferred;
	struct id session;
	bool redo;
};

static void undoing_on_done(void *data, json_object *take_result, const char *note,
			    const struct err *failure)
{
	AUTO(mem) struct undoing *u = data;
	AUTO(json) json_object *session = NULL;
	struct err deleted;
	if (!failure && sessions_get(u->session.text, &session, &deleted)) {
		store_begin();
		session_note(u->session.text, note);
		sessions_touch(u->session.text);
		store_commit_or_log();
	}
	deferred_end(u->deferred, take_result, failure);
}

static bool check_possible(const char *session, const struct authority *a, struct err *e)
{
	if (session_working(session) || calls_open(session))
		return fail(e, ERR_CONFLICT, 0,
			    "the session is busy; wait for it, or interrupt it first");
	struct reach reach = policy_reach(a, a->invocation->directory);
	return reach.kind == REACH_WRITABLE ||
	       fail(e, ERR_DENIED, 0, "%s %s", a->invocation->directory, reach.why);
}

static void undoing_on_authority(void *data, struct authority *take_a, const struct err *failure)
{
	struct undoing *u = data;
	AUTO(authority) struct authority *a = take_a;
	struct err e;
	if (a && check_possible(u->session.text, a, &e))
		undo_start(u->session.text, a, u->redo, undoing_on_done, u);
	else
		undoing_on_done(u, NULL, NULL, a ? &e : failure);
}

/* It is the user who writes, so it does not matter which agent the session has by now. */
static bool step(struct request *r, bool redo, struct err *e)
{
	AUTO(invocation) struct invocation *invocation = NULL;
	if (!request_work(r, &invocation, e))
		return false;
	struct undoing *u = NEW(struct undoing);
	*u = (struct undoing){ deferred_start(r), id_from(r->ids[0]), redo };
	authority_load(&(struct authority_request){ .invocation = invocation,
						    .session = u->session.text,
						    .agent = DEFAULT_AGENT },
		       undoing_on_authority, u);
	return true;
}

bool route_undo(struct request *r, struct err *e)
{
	return step(r, false, e);
}

bool route_redo(struct request *r, struct err *e)
{
	return step(r, true, e);
}
