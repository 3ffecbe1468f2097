/* The daemon's side of `zuno exec`: proto/exec.h on an upgraded connection. */
#include "common/log.h"
#include "common/mem.h"
#include "daemon/agent/replies.h"
#include "daemon/base/host.h"
#include "daemon/base/lane.h"
#include "daemon/call/call.h"
#include "daemon/http/routes.h"
#include "daemon/process/failure_hint.h"
#include "daemon/store/sessions.h"
#include "daemon/tools/exec.h"
#include "proto/channel.h"
#include "proto/exec.h"

#include <signal.h>

#define ORIGIN "zuno exec"

/* Freed when both the channel and the call are gone. */
struct client {
	struct exec exec;
	struct channel *channel;
	json_object *request; /* while it waits for its workspace */
	struct call *call;
	bool requested, replying;
	struct authority *authority; /* of the call that has ended */
};

static void client_free_if_done(struct client *c)
{
	if (c->channel || c->request || c->call)
		return;
	drop_strv(&c->exec.argv);
	drop_authority(&c->authority);
	free(c);
	host_release();
}

static void send_with(struct client *c, struct frame *f, json_object *take_payload)
{
	AUTO(json) json_object *payload = take_payload;
	f->data = json_text(payload, &f->size);
	if (c->channel)
		channel_send(c->channel, f);
	else
		frame_close_fds(f);
}

static void send_json(struct client *c, enum exec_frame type, json_object *take_payload)
{
	send_with(c, &(struct frame){ .type = type }, take_payload);
}

static void send_exit(struct client *c, int64_t exit, const char *message, bool explainable)
{
	json_object *payload = json_strings("message", message);
	json_set_int(payload, "exit", exit);
	json_set_bool(payload, "explainable", explainable);
	send_json(c, EXEC_EXITED, payload);
}

static void client_on_started(struct exec *x, int fds[STREAM_COUNT])
{
	struct frame f = { .type = EXEC_STARTED };
	unsigned streams = 0;
	for (size_t i = 0; i < STREAM_COUNT; i++) {
		if (fds[i] < 0)
			continue;
		f.fds[f.fd_count++] = TAKE(fds[i], -1);
		streams |= 1U << i;
	}
	json_object *payload = json_object_new_object();
	json_set_int(payload, "streams", streams);
	send_with(OWNER(x, struct client, exec), &f, payload);
}

static void client_on_note(struct exec *x, const char *note)
{
	send_json(OWNER(x, struct client, exec), EXEC_NOTE, json_strings("message", note));
}

static void client_on_ask(void *data, json_object *request, bool waiting)
{
	struct client *c = data;
	if (waiting)
		send_json(c, EXEC_ASK, json_object_get(request));
	else if (!c->replying)
		send_json(c, EXEC_SETTLED, json_strings("id", json_str(request, "id")));
}

static void client_on_result(UNUSED void *data, struct call *call)
{
	sessions_touch(call->session.text);
}

static void client_on_done(void *data, struct call *call)
{
	struct client *c = data;
	int exit = call->details.has_exit	 ? call->details.exit
		   : call->status == CALL_DENIED ? EXIT_REFUSED
						 : EXIT_COULD_NOT_RUN;
	bool explainable = exit && call->status == CALL_COMPLETED && !call->authority->gate.native;
	send_exit(c, exit, call->details.error, explainable);
	c->authority = call->authority ? authority_ref(call->authority) : NULL;
	c->call = NULL;
	client_free_if_done(c);
}

/* A named session brings its own workspace and agent. */
static bool place(json_object *request, struct call_request *r, struct stored_session *session,
		  struct invocation **invocation, struct err *e)
{
	const char *id = json_str(request, "sessionID");
	if (id && (!sessions_get(id, session, e) || !session_usable(session, e)))
		return false;
	if (!invocation_new(session->directory, json_at(request, "invocation"), invocation, e))
		return false;
	r->asker.session = id_from(id);
	if (!id &&
	    !sessions_for_exec((*invocation)->directory, DEFAULT_AGENT, &r->asker.session, e))
		return false;
	r->asker.root = r->asker.session;
	r->invocation = *invocation;
	r->agent = json_str(request, "agent");
	return true;
}

static bool start(struct client *c, json_object *request, struct err *e)
{
	static const struct call_ops ops = { client_on_ask, client_on_result, client_on_done };
	if (!json_to_strv(json_at(request, "argv"), &c->exec.argv) || !c->exec.argv.count)
		return fail(e, ERR_INVALID, 0, "no command was given");
	c->exec.stdio = json_int(request, "stdio", 0);
	c->exec.rows = json_int(request, "rows", 0);
	c->exec.columns = json_int(request, "columns", 0);
	AUTO(mem) char *line = exec_command_line(&c->exec.argv);
	AUTO(json)
	json_object *input = json_strings("command", line, "expectedGitHead",
					  json_str(request, "expectedGitHead"));
	json_set(input, "timeout", json_object_get(json_at(request, "timeout")));

	AUTO(stored_session) struct stored_session session = { 0 };
	AUTO(invocation) struct invocation *invocation = NULL;
	struct call_request r = { .name = tool_exec.name,
				  .tool = &tool_exec,
				  .input = input,
				  .attachment = &c->exec,
				  .asker.policy = !json_flag(request, "canAsk") ? ASK_REFUSE
						  : json_flag(request, "auto")	? ASK_AUTO
										: ASK_WAIT,
				  .origin = ORIGIN,
				  .withdraw_asks = true };
	if (!place(request, &r, &session, &invocation, e))
		return false;
	c->call = call_start(&r, &ops, c);
	return true;
}

static void reply(struct client *c, json_object *body)
{
	struct id session = c->call->session;
	struct err e;
	c->replying = true;
	if (!reply_to_permission(session.text, json_str(body, "id") ?: "", body, ORIGIN, &e) &&
	    e.kind != ERR_NOT_FOUND) {
		client_on_note(&c->exec, e.msg);
		call_cancel(c->call);
	}
	c->replying = false;
}

static void explain(struct client *c, json_object *body)
{
	const char *output = json_str(body, "output") ?: "";
	AUTO(mem)
	char *hint = c->authority ? failure_hint(c->authority, output, strlen(output)) : NULL;
	send_json(c, EXEC_EXPLAINED, json_strings("message", hint));
}

static void client_on_end(void *data, const char *problem)
{
	struct client *c = data;
	if (problem)
		log_line(LOG_WARNING, "closed a connection of zuno exec: %s", problem);
	channel_close(TAKE(c->channel, NULL));
	if (c->call)
		call_cancel(c->call);
	else
		client_free_if_done(c);
}

static void client_on_workspace(void *data)
{
	struct client *c = data;
	AUTO(json) json_object *request = TAKE(c->request, NULL);
	struct err e;
	if (!c->channel)
		client_free_if_done(c);
	else if (!start(c, request, &e))
		send_exit(c, EXIT_COULD_NOT_RUN, e.msg, false);
}

static void client_on_frame(void *data, struct frame *f)
{
	struct client *c = data;
	AUTO(json) json_object *body = NULL;
	struct err e;
	if (!json_parse(f->data, f->size, &body, &e)) {
		client_on_end(c, e.msg);
	} else if (f->type == EXEC_REQUEST && !TAKE(c->requested, true)) {
		c->request = TAKE(body, NULL);
		lane_await(json_str(json_at(c->request, "invocation"), "directory") ?: "/",
			   client_on_workspace, c);
	} else if (f->type == EXEC_REPLY) {
		if (c->call)
			reply(c, body);
	} else if (f->type == EXEC_SIGNAL) {
		int64_t signal = json_int(body, "signal", 0);
		if (c->exec.process && signal > 0 && signal < NSIG)
			process_signal(c->exec.process, (int)signal);
	} else if (f->type == EXEC_EXPLAIN) {
		explain(c, body);
	} else {
		client_on_end(c, "an unexpected frame");
	}
}

bool route_exec(struct request *r, UNUSED struct err *e)
{
	static const struct channel_ops ops = { .on_frame = client_on_frame,
						.on_end = client_on_end };
	int fd = request_upgrade(r, EXEC_UPGRADE);
	if (fd < 0)
		return true;
	struct client *c = NEW(struct client);
	c->exec = (struct exec){ .on_started = client_on_started, .on_note = client_on_note };
	c->channel = channel_start(fd, &ops, c);
	host_hold();
	return true;
}
