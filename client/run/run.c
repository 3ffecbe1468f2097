/* `zuno run`: one turn, for scripts and CI. */
#include "client/end_signals.h"
#include "client/invocation.h"
#include "client/run/prompt.h"
#include "client/run/report.h"
#include "client/say.h"
#include "client/turn_filter.h"
#include "client/workspace.h"
#include "common/mem.h"
#include "proto/exec.h"

#include <uv.h>

struct turn {
	struct api api;
	char *session;
	struct follow follow;
	struct api_request *stream;
	struct report report;
	bool failed;
	struct err error;
};

static void drop_turn(struct turn *t)
{
	drop_api(&t->api);
	drop_report(&t->report);
	free(t->session);
}

static void leave(struct turn *t, bool failed)
{
	t->failed = failed;
	api_close(TAKE(t->stream, NULL));
	ending_close();
}

static void turn_on_event(void *data, json_object *event, UNUSED const char *cursor)
{
	struct turn *t = data;
	AUTO(session_event) struct session_event ev = event_decode(event);
	if (follow_event(&t->follow, &ev) && !report_event(&t->report, &ev, &t->error))
		leave(t, true);
	else if (t->follow.finished)
		leave(t, !follow_result(&ev, &t->error));
}

static void turn_on_done(void *data, UNUSED json_object *reply, const struct err *e)
{
	struct turn *t = data;
	t->error = e ? *e : follow_cut_short;
	leave(t, true);
}

/* Waits for the turn to be put in order. Should we die first, the daemon interrupts it by itself.
 * The prompt is named because a slow reader may have kept us behind, while another turn began. */
static void turn_on_signal(void *data)
{
	struct turn *t = data;
	AUTO(mem) char *path = api_session_path(t->session, "/interrupt");
	AUTO(json) json_object *body = json_strings("promptID", t->follow.prompt.text);
	if (t->follow.started && api_call(&t->api, "POST", path, body, NULL, &t->error))
		return;
	err_set(&t->error, ERR_IO, 0, "the turn was interrupted");
	leave(t, true);
}

static bool choose_session(struct turn *t, const struct args *a, json_object *body, struct err *e)
{
	if (a->values[OPT_SESSION] || a->values[OPT_CONTINUE])
		return workspace_session(&t->api, a, "chat", &t->session, e);
	AUTO(json) json_object *session = NULL;
	json_object *directory = json_at(json_at(body, "invocation"), "directory");
	json_set(json_set(body, "location", json_object_new_object()), "directory",
		 json_object_get(directory));
	if (!api_call(&t->api, "POST", "/api/session", body, &session, e))
		return false;
	json_object_object_del(body, "location");
	t->session = xstrdup(json_str(session, "id"));
	return t->session || fail(e, ERR_IO, 0, "the daemon named no session");
}

static bool follow(struct turn *t, json_object *body, struct err *e)
{
	static const struct api_ops ops = { .on_event = turn_on_event, .on_done = turn_on_done };
	AUTO(mem) char *path = api_session_path(t->session, "/run");
	if (!(t->stream = api_start(&t->api, "POST", path, body, &ops, t, e)))
		return false;
	ending_watch(turn_on_signal, t, NULL);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	if (!report_end(&t->report, !t->failed, e))
		return false;
	if (t->failed)
		*e = t->error;
	return !t->failed;
}

/* A session is not left behind for a prompt whose turn could not begin. */
static void discard_unused(struct turn *t, const struct args *a, const struct err *why)
{
	if (!t->session || t->follow.started || a->values[OPT_SESSION] || a->values[OPT_CONTINUE] ||
	    why->kind == ERR_IO)
		return;
	AUTO(mem) char *path = api_session_path(t->session, "");
	struct err ignored;
	if (api_call(&t->api, "DELETE", path, NULL, NULL, &ignored))
		free(TAKE(t->session, NULL));
}

/* So that the last JSON line always tells how things ended. */
static void report_failure(struct turn *t, const struct err *why)
{
	AUTO(json) json_object *event = json_strings("type", "error", "sessionID", t->session);
	json_set_int(event, "time", now_ms());
	json_set(event, "data", json_from_err(why));
	struct err ignored;
	report_event(&t->report, &(struct session_event){ .whole = event }, &ignored);
}

static bool take_turn(struct turn *t, const struct args *a, struct err *e)
{
	AUTO(json) json_object *prompt = NULL;
	AUTO(json) json_object *body = NULL;
	if (!prompt_gather(a, &prompt, e) || !invocation_body(a, &body, e))
		return false;
	args_copy(a, OPT_MODEL, body, "model");
	if (!choose_session(t, a, body, e))
		return false;
	json_set(body, "prompt", TAKE(prompt, NULL));
	json_set_str(body, "asks", "refuse");
	return follow(t, body, e);
}

bool verb_run(const struct args *a, int *status, struct err *e)
{
	AUTO(turn) struct turn t = { .api = api_for_commands() };
	report_init(&t.report, args_want_json(a));
	bool completed = take_turn(&t, a, e);
	if (!completed)
		discard_unused(&t, a, e);
	if (!completed && !t.follow.finished && t.report.json)
		report_failure(&t, e);
	/* Even a turn that completed is no success then, since some output may have been dropped.
	 */
	if (!ending_signal())
		return completed;
	say("interrupted; to go on: zuno run -s %s PROMPT", t.session);
	*status = EXIT_SIGNAL_BASE + ending_signal();
	return true;
}
