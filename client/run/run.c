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

struct run {
	struct api api;
	char *session;
	struct turn_filter filter;
	struct api_request *stream;
	struct report report;
	bool failed;
	struct err error;
};

static void drop_run(struct run *r)
{
	drop_api(&r->api);
	drop_report(&r->report);
	free(r->session);
}

static void leave(struct run *r, bool failed)
{
	r->failed = failed;
	api_close(TAKE(r->stream, NULL));
	end_signals_close();
}

static void run_on_event(void *data, json_object *event, UNUSED const char *cursor)
{
	struct run *r = data;
	AUTO(session_event) struct session_event ev = event_decode(event);
	if (turn_filter_take(&r->filter, &ev) && !report_event(&r->report, &ev, &r->error))
		leave(r, true);
	else if (r->filter.finished)
		leave(r, !turn_completed(&ev, &r->error));
}

static void run_on_done(void *data, UNUSED json_object *reply, const struct err *e)
{
	struct run *r = data;
	r->error = e ? *e : turn_cut_short;
	leave(r, true);
}

/* Waits for the turn to be put in order. Should we die first, the daemon interrupts it by itself.
 * The prompt is named because a slow reader may have kept us behind, while another turn began. */
static void run_on_signal(void *data)
{
	struct run *r = data;
	AUTO(json) json_object *body = json_strings("promptID", r->filter.prompt.text);
	if (r->filter.started &&
	    api_session_call(&r->api, r->session, "POST", "/interrupt", body, NULL, &r->error))
		return;
	err_set(&r->error, ERR_IO, 0, "the turn was interrupted");
	leave(r, true);
}

static bool choose_session(struct run *r, const struct args *a, json_object *body, struct err *e)
{
	if (a->values[OPT_SESSION] || a->values[OPT_CONTINUE])
		return workspace_session(&r->api, a, "chat", &r->session, e);
	AUTO(json) json_object *session = NULL;
	json_object *directory = json_at(json_at(body, "invocation"), "directory");
	json_set(json_set(body, "location", json_object_new_object()), "directory",
		 json_object_get(directory));
	if (!api_call(&r->api, "POST", "/api/session", body, &session, e))
		return false;
	json_object_object_del(body, "location");
	r->session = xstrdup(json_str(session, "id"));
	return r->session || fail(e, ERR_IO, 0, "the daemon named no session");
}

static bool follow(struct run *r, json_object *body, struct err *e)
{
	static const struct api_ops ops = { .on_event = run_on_event, .on_done = run_on_done };
	AUTO(mem) char *path = api_session_path(r->session, "/run");
	r->stream = api_start(&r->api, "POST", path, body, &ops, r);
	end_signals_watch(run_on_signal, r, NULL);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	if (!report_end(&r->report, !r->failed, e))
		return false;
	if (r->failed)
		*e = r->error;
	return !r->failed;
}

/* A session is not left behind for a prompt whose turn could not begin. */
static void discard_unused(struct run *r, const struct args *a, const struct err *why)
{
	if (!r->session || r->filter.started || a->values[OPT_SESSION] || a->values[OPT_CONTINUE] ||
	    why->kind == ERR_IO)
		return;
	struct err ignored;
	if (api_session_call(&r->api, r->session, "DELETE", "", NULL, NULL, &ignored))
		free(TAKE(r->session, NULL));
}

/* So that the last JSON line always tells how things ended. */
static void report_failure(struct run *r, const struct err *why)
{
	AUTO(json) json_object *event = json_strings("type", "error", "sessionID", r->session);
	json_set_int(event, "time", now_ms());
	json_set(event, "data", json_from_err(why));
	struct err ignored;
	report_event(&r->report, &(struct session_event){ .whole = event }, &ignored);
}

static bool take_turn(struct run *r, const struct args *a, struct err *e)
{
	AUTO(json) json_object *prompt = NULL;
	AUTO(json) json_object *body = NULL;
	if (!prompt_gather(a, &prompt, e) || !invocation_body(a, &body, e))
		return false;
	args_copy(a, OPT_MODEL, body, "model");
	if (!choose_session(r, a, body, e))
		return false;
	json_set(body, "prompt", TAKE(prompt, NULL));
	json_set_str(body, "asks", "refuse");
	return follow(r, body, e);
}

bool verb_run(const struct args *a, int *status, struct err *e)
{
	AUTO(run) struct run r = { .api = api_for_commands() };
	report_init(&r.report, args_want_json(a));
	bool completed = take_turn(&r, a, e);
	if (!completed)
		discard_unused(&r, a, e);
	if (!completed && !r.filter.finished && r.report.json)
		report_failure(&r, e);
	/* Even a turn that completed is no success then, since some output may have been dropped.
	 */
	if (!end_signals_first())
		return completed;
	say("interrupted; to go on: zuno run -s %s PROMPT", r.session);
	*status = EXIT_SIGNAL_BASE + end_signals_first();
	return true;
}
