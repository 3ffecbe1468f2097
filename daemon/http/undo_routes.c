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

static void reply_with_page(void *request, json_object *take_page, const struct err *failure)
{
	AUTO(json) json_object *page = take_page;
	size_t size;
	const char *text = json_text(page, &size);
	if (page)
		request_reply_text(request, text, size);
	else
		request_answer(request, NULL, failure);
}

bool route_diff(struct request *r, struct err *e)
{
	int64_t rows;
	if (!request_rows(r, &rows, e))
		return false;
	review_start(r->ids[0], r->session.directory, request_flag(r, "last"),
		     request_query(r, "cursor") ?: "", rows, reply_with_page, r);
	return true;
}

/* It is the user who writes, so it does not matter which agent a session has by now. */
static const struct authority_request users_authority = { .agent = DEFAULT_AGENT };

static bool list_checkpoints(struct request *r, struct authority *a, struct err *e)
{
	const char *session = request_query(r, "session");
	struct page page;
	if (!request_page(r, &page, e))
		return false;
	listing_start(session && *session ? session : NULL, a, &page, reply_with_page, r);
	return true;
}

bool route_checkpoint_list(struct request *r, struct err *e)
{
	const char *directory = request_query(r, "directory");
	if (!directory)
		return fail(e, ERR_INVALID, 0, "name the workspace with ?directory=/absolute/path");
	return request_load_authority(r, directory, users_authority, list_checkpoints, e);
}

struct undoing {
	struct request *asked;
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
	request_answer(u->asked, take_result, failure);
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

static bool start(struct request *r, enum step_kind kind, const char *step, struct authority *a,
		  struct err *e)
{
	const char *session = kind == STEP_RESTORE ? NULL : r->ids[0];
	const char *workspace = a->invocation->directory;
	AUTO(undo_request) struct undo_request request = { kind, .session = id_from(session) };
	if ((step && !read_id(step, &request.step, e)) ||
	    !member_flag(r->body, "dryRun", &request.dry_run, e) ||
	    !read_paths(r->body, "except", workspace, &request.except, e) ||
	    (!session && !read_paths(r->body, "paths", workspace, &request.only, e)) ||
	    !check_possible(request.session.text, a, e))
		return false;
	struct undoing *u = NEW(struct undoing);
	*u = (struct undoing){ r, kind, TAKE(request, (struct undo_request){ 0 }) };
	undo_start(&u->request, a, undoing_on_done, u);
	return true;
}

static bool undo(struct request *r, struct authority *a, struct err *e)
{
	return start(r, STEP_UNDO, json_str(r->body, "step"), a, e);
}

static bool redo(struct request *r, struct authority *a, struct err *e)
{
	return start(r, STEP_REDO, json_str(r->body, "step"), a, e);
}

static bool restore(struct request *r, struct authority *a, struct err *e)
{
	return start(r, STEP_RESTORE, r->ids[0], a, e);
}

static bool take_turn_step(struct request *r, authorized_fn *next, struct err *e)
{
	const char *step;
	return member_string(r->body, "step", NAME_MAX_BYTES, &step, e) &&
	       request_load_authority(r, NULL, users_authority, next, e);
}

bool route_undo(struct request *r, struct err *e)
{
	return take_turn_step(r, undo, e);
}

bool route_redo(struct request *r, struct err *e)
{
	return take_turn_step(r, redo, e);
}

bool route_checkpoint_restore(struct request *r, struct err *e)
{
	const char *directory;
	if (!member_string(r->body, "directory", PATH_MAX, &directory, e))
		return false;
	if (!directory && !json_at(r->body, "invocation"))
		return fail(e, ERR_INVALID, 0, "send {\"directory\": \"/absolute/path\"}");
	return request_load_authority(r, directory, users_authority, restore, e);
}
