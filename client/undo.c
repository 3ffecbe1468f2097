/* `zuno diff`, `zuno undo` and `zuno redo`. */
#include "client/invocation.h"
#include "client/listing.h"
#include "client/say.h"
#include "client/undo_result.h"
#include "client/workspace.h"
#include "common/text.h"

#define UNRECORDED "what `zuno exec` and `zuno mcp serve` change is not recorded"

/* Only a conversation has checkpoints. Somebody whose last act was another kind of session's may
 * well mean that act, and so is told. The caller frees *id. */
static bool find_conversation(struct api *api, const struct args *a, char **id, struct err *e)
{
	AUTO(mem) char *latest = NULL;
	if (!workspace_session(api, a, NULL, &latest, e))
		return false;
	if (!workspace_session(api, a, "chat", id, e))
		return e->kind == ERR_NOT_FOUND &&
		       fail(e, ERR_NOT_FOUND, 0,
			    "no turn has run in this workspace, and " UNRECORDED);
	if (!str_eq(*id, latest))
		say("this is about the latest conversation; " UNRECORDED);
	return true;
}

/* A pipe gets the bytes as they are, so that the output is a patch. */
static bool print_change(UNUSED void *data, json_object *change, struct err *e)
{
	AUTO(buf) struct buf out = { 0 }, raw = { 0 };
	const char *diff = json_str(change, "diff") ?: "";
	if (!strstr(diff, "+++ "))
		add_line(&raw, "%s: %s", json_str(change, "status"), json_str(change, "path"));
	buf_add_str(&raw, diff);
	if (!isatty(STDOUT_FILENO))
		return print_buf(&raw, e);
	text_add_visible(&out, raw.data, raw.size, "\n\t");
	return print_buf(&out, e);
}

bool verb_diff(const struct args *a, UNUSED int *status, struct err *e)
{
	AUTO(api) struct api api = api_local();
	AUTO(mem) char *session = NULL;
	if (!find_conversation(&api, a, &session, e))
		return false;
	AUTO(mem)
	char *path = api_session_path(session, a->values[OPT_LAST] ? "/diff?last=true" : "/diff");
	if (!args_want_json(a))
		return api_each(&api, path, SIZE_MAX, print_change, NULL, e);
	return listing_print_json(&api, path, SIZE_MAX, NULL, e) && print_str("\n", e);
}

static bool step(const struct args *a, const char *route, struct err *e)
{
	AUTO(api) struct api api = api_local();
	AUTO(mem) char *session = NULL;
	AUTO(json) json_object *body = NULL;
	if (!find_conversation(&api, a, &session, e) || !invocation_body(a, &body, e))
		return false;
	AUTO(mem) char *path = api_session_path(session, route);
	return undo_request(&api, a, path, body, e);
}

bool verb_undo(const struct args *a, UNUSED int *status, struct err *e)
{
	return step(a, "/undo", e);
}

bool verb_redo(const struct args *a, UNUSED int *status, struct err *e)
{
	return step(a, "/redo", e);
}
