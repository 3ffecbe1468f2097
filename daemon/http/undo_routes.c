/* Routes that show what turns changed, and that undo, redo and restore it. */
#include "common/mem.h"
#include "common/path.h"
#include "daemon/agent/session.h"
#include "daemon/call/call.h"
#include "daemon/http/handler.h"
#include "daemon/http/routes.h"
#include "daemon/sandbox/policy.h"
#include "daemon/store/events.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"
#include "daemon/undo/listing.h"
#include "daemon/undo/undo.h"

#include <inttypes.h>
#include <limits.h>

static void reply_with_page(void *data, json_object *take_page, const struct err *failure)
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
	review_start(r->ids[0], r->session.directory, request_flag(r, "last"),
		     request_query(r, "cursor") ?: "", rows, reply_with_page, deferred_start(r));
	return true;
}

/* It is the user who writes, so it does not matter which agent a session has by now. */
static void load_users_authority(struct invocation *invocation, const char *session,
				 authority_cb *done, void *data)
{
	authority_load(&(struct authority_request){ .invocation = invocation,
						    .session = session,
						    .agent = DEFAULT_AGENT },
		       done, data);
}

struct listing_request {
	struct deferred *deferred;
	struct id session;
	struct page page;
};

static void listing_on_authority(void *data, struct authority *take_a, const struct err *failure)
{
	AUTO(mem) struct listing_request *l = data;
	AUTO(authority) struct authority *a = take_a;
	if (a)
		listing_start(*l->session.text ? l->session.text : NULL, a, &l->page,
			      reply_with_page, l->deferred);
	else
		deferred_end(l->deferred, NULL, failure);
}

bool route_checkpoint_list(struct request *r, struct err *e)
{
	AUTO(invocation) struct invocation *invocation = NULL;
	const char *directory = request_query(r, "directory");
	struct page page;
	if (!directory)
		return fail(e, ERR_INVALID, 0, "name the workspace with ?directory=/absolute/path");
	if (!request_page(r, &page, e) || !request_invocation(r, directory, &invocation, e))
		return false;
	struct listing_request *l = NEW(struct listing_request);
	*l = (struct listing_request){ deferred_start(r), id_from(request_query(r, "session")),
				       page };
	load_users_authority(invocation, NULL, listing_on_authority, l);
	return true;
}

struct undoing {
	struct deferred *deferred;
	enum step_kind kind;
	struct undo_request request; /* until undo_start takes it */
};

/* The model is told by a note, and people by this event. It is also the reply, and its id lets the
 * client that receives both show it once. */
static void record_undo(const char *session, enum step_kind kind, json_object *result)
{
	static const char *const messages[] = {
		[STEP_UNDO] = "A turn's changes were undone.",
		[STEP_REDO] = "A turn's changes were redone.",
		[STEP_RESTORE] = "Files were restored from a checkpoint.",
	};
	struct id id = id_new("undo");
	json_set_str(result, "id", id.text);
	json_set_str(result, "message", messages[kind]);
	event_append(session, "undo.finished", result);
}

static void undoing_on_done(void *data, json_object *take_result, const char *id, const char *note,
			    const struct err *failure)
{
	AUTO(mem) struct undoing *u = data;
	AUTO(stored_session) struct stored_session session = { 0 };
	struct err deleted;
	if (note && sessions_get(id, &session, &deleted)) {
		store_begin();
		session_note(id, note);
		record_undo(id, u->kind, take_result);
		sessions_touch(id);
		store_commit_or_log();
	}
	drop_undo_request(&u->request);
	deferred_end(u->deferred, take_result, failure);
}

static bool check_possible(const char *session, const struct authority *a, struct err *e)
{
	if (*session && (session_working(session) || calls_open(session)))
		return fail(e, ERR_CONFLICT, 0,
			    "the session is busy; wait for it, or interrupt it first");
	struct path_access allowed = policy_access(&a->policy, a->invocation->directory);
	return allowed.kind == PATH_WRITABLE ||
	       fail(e, ERR_DENIED, 0, "%s %s", a->invocation->directory, allowed.why);
}

static void undoing_on_authority(void *data, struct authority *take_a, const struct err *failure)
{
	struct undoing *u = data;
	AUTO(authority) struct authority *a = take_a;
	struct err e;
	if (a && check_possible(u->request.session.text, a, &e))
		undo_start(&u->request, a, undoing_on_done, u);
	else
		undoing_on_done(u, NULL, NULL, NULL, a ? &e : failure);
}

static bool read_id(const char *text, int64_t *out, struct err *e)
{
	char *end;
	*out = strtoimax(text, &end, 10);
	return (*out > 0 && !*end) ||
	       fail(e, ERR_NOT_FOUND, 0,
		    "a checkpoint's id is a number that `zuno checkpoint list` shows");
}

/* Makes them clean, and relative to the workspace. */
static bool read_paths(json_object *body, const char *key, const char *workspace, struct strv *out,
		       struct err *e)
{
	AUTO(strv) struct strv given = { 0 };
	if (json_at(body, key) && !json_to_strv(json_at(body, key), &given))
		return fail(e, ERR_INVALID, 0, "\"%s\" must be an array of paths", key);
	STRV_EACH (path, &given) {
		AUTO(mem) char *clean = path_clean(workspace, path);
		const char *inside = path_within(clean, workspace);
		if (!inside || !*path)
			return fail(e, ERR_INVALID, 0, "\"%s\" is not a path in the workspace %s",
				    path, workspace);
		strv_add(out, inside);
	}
	return true;
}

/* A mistyped dry run must not pass for a real one. */
static bool read_dry_run(json_object *body, bool *out, struct err *e)
{
	json_object *value = json_at(body, "dryRun");
	*out = json_flag(body, "dryRun");
	return !value || json_object_is_type(value, json_type_boolean) ||
	       fail(e, ERR_INVALID, 0, "\"dryRun\" must be true or false");
}

static bool start(struct request *r, enum step_kind kind, const char *step,
		  struct invocation *invocation, struct err *e)
{
	const char *session = kind == STEP_RESTORE ? NULL : r->ids[0];
	const char *workspace = invocation->directory;
	AUTO(undo_request) struct undo_request request = { kind, .session = id_from(session) };
	if ((step && !read_id(step, &request.step, e)) ||
	    !read_dry_run(r->body, &request.dry_run, e) ||
	    !read_paths(r->body, "except", workspace, &request.except, e) ||
	    (!session && !read_paths(r->body, "paths", workspace, &request.only, e)))
		return false;
	struct undoing *u = NEW(struct undoing);
	*u = (struct undoing){ deferred_start(r), kind, TAKE(request, (struct undo_request){ 0 }) };
	load_users_authority(invocation, session, undoing_on_authority, u);
	return true;
}

static bool take_turn_step(struct request *r, enum step_kind kind, struct err *e)
{
	AUTO(invocation) struct invocation *invocation = NULL;
	const char *step;
	return member_string(r->body, "step", NAME_MAX_BYTES, &step, e) &&
	       request_work(r, &invocation, e) && start(r, kind, step, invocation, e);
}

bool route_undo(struct request *r, struct err *e)
{
	return take_turn_step(r, STEP_UNDO, e);
}

bool route_redo(struct request *r, struct err *e)
{
	return take_turn_step(r, STEP_REDO, e);
}

bool route_checkpoint_restore(struct request *r, struct err *e)
{
	AUTO(invocation) struct invocation *invocation = NULL;
	const char *directory;
	if (!member_string(r->body, "directory", PATH_MAX, &directory, e))
		return false;
	if (!directory && !json_at(r->body, "invocation"))
		return fail(e, ERR_INVALID, 0, "send {\"directory\": \"/absolute/path\"}");
	return request_invocation(r, directory, &invocation, e) &&
	       start(r, STEP_RESTORE, r->ids[0], invocation, e);
}
