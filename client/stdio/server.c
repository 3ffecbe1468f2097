/* A JSON-RPC server on standard input and output. */
#include "client/stdio/server.h"

#include "client/end_signals.h"
#include "common/mem.h"

#include <fcntl.h>

/* Time for a script that pipes its requests in to get the answers. */
enum { LAST_ANSWERS_MS = 1500 };
/* After a signal, time for the peer to read what is still unwritten. */
enum { LAST_WORDS_MS = 200 };

/* Standard output, under a number that client/end_signals.c leaves alone. */
static int output = -1;

static const struct method *find_method(const struct server *s, const char *name)
{
	const struct method *m = s->protocol->methods;
	while (m->name && !str_eq(m->name, name))
		m++;
	return m;
}

json_object *server_identity(void)
{
	return json_strings("name", "zuno", "title", "Zuno", "version", ZUNO_VERSION);
}

bool server_reply(struct server *s, json_object *id, json_object *take_result)
{
	jsonrpc_reply(s->rpc, id, take_result ?: json_object_new_object());
	return true;
}

void server_fail(struct server *s, json_object *id, const struct err *e)
{
	bool mistaken = e->kind == ERR_INVALID || e->kind == ERR_NOT_FOUND;
	jsonrpc_refuse(s->rpc, id, mistaken ? JSONRPC_INVALID_PARAMS : JSONRPC_INTERNAL_ERROR, "%s",
		       e->msg);
}

static void server_on_request(void *data, json_object *id, const char *name, json_object *params)
{
	struct server *s = data;
	const struct method *m = find_method(s, name);
	struct err e;
	if (!m->answer)
		jsonrpc_refuse(s->rpc, id, JSONRPC_NO_METHOD, "there is no method %.200s", name);
	else if (!m->early && !s->greeting)
		jsonrpc_refuse(s->rpc, id, JSONRPC_INVALID_REQUEST, "send `initialize` first");
	else if (!m->answer(s, id, params, &e))
		server_fail(s, id, &e);
	else if (str_eq(name, "initialize"))
		json_object_put(TAKE(s->greeting, json_object_get(params)));
}

static void cancel_task(struct server *s, json_object *id)
{
	struct task *t;
	LIST_FOREACH (t, &s->tasks, link)
		if (json_object_equal(t->id, id))
			break;
	if (t)
		s->protocol->cancel(t);
}

static void server_on_notification(void *data, const char *name, json_object *params)
{
	struct server *s = data;
	const struct method *m = find_method(s, name);
	if (m->hear)
		m->hear(s, params);
	else if (str_eq(name, s->protocol->cancellation))
		cancel_task(s, json_at(params, "requestId"));
}

static void server_on_abandoned(void *data, int64_t id)
{
	struct server *s = data;
	json_object *params = json_object_new_object();
	json_set_int(params, "requestId", id);
	jsonrpc_notify(s->rpc, s->protocol->cancellation, params);
}

static void server_on_unread(uv_timer_t *timer)
{
	uv_stop(timer->loop);
}

/* What is still unwritten keeps the loop running, but after a signal only for a moment. */
static void linger(struct server *s)
{
	uv_timer_stop(&s->leaving);
	uv_unref((uv_handle_t *)&s->leaving);
	if (end_signals_first())
		uv_timer_start(&s->leaving, server_on_unread, LAST_WORDS_MS, 0);
}

static void server_on_leaving(uv_timer_t *timer)
{
	struct server *s = OWNER(timer, struct server, leaving);
	while (!LIST_EMPTY(&s->tasks))
		task_end(LIST_FIRST(&s->tasks));
	jsonrpc_close(TAKE(s->rpc, NULL));
	linger(s);
}

static void server_on_signal(void *data)
{
	struct server *s = data;
	if (s->rpc)
		uv_timer_start(&s->leaving, server_on_leaving, 0, 0);
	else
		linger(s);
}

static void server_on_end(void *data, const char *problem)
{
	struct server *s = data;
	s->input_ended = true;
	s->problem = xstrdup(problem);
	uv_timer_start(&s->leaving, server_on_leaving,
		       problem || LIST_EMPTY(&s->tasks) ? 0 : LAST_ANSWERS_MS, 0);
}

/* Safe in a signal handler, where it makes a write that is waiting for the peer return. */
static void stop_blocking(void)
{
	fcntl(output, F_SETFL, fcntl(output, F_GETFL) | O_NONBLOCK);
}

void server_set_blocking(bool blocking)
{
	if (blocking)
		fcntl(output, F_SETFL, fcntl(output, F_GETFL) & ~O_NONBLOCK);
	if (!blocking || end_signals_first())
		stop_blocking();
}

bool server_run(struct server *s, const struct args *a, const struct protocol *p, struct err *e)
{
	static const struct jsonrpc_ops ops = { .on_request = server_on_request,
						.on_notification = server_on_notification,
						.on_abandoned = server_on_abandoned,
						.on_end = server_on_end };
	AUTO(fd) int in = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	AUTO(fd) int out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	if (in < 0 || out < 0 || output < 0)
		return fail(e, ERR_IO, errno, "cannot use standard input and output");
	/* The loop makes them non-blocking, which whoever shares them would not expect. */
	int in_flags = fcntl(in, F_GETFL), out_flags = fcntl(out, F_GETFL);
	s->args = a;
	s->api = api_for_commands();
	s->protocol = p;
	uv_timer_init(uv_default_loop(), &s->leaving);
	signal(SIGPIPE, SIG_IGN);
	end_signals_watch(server_on_signal, s, stop_blocking);
	s->rpc = jsonrpc_open(FRAMING_LINES, TAKE(in, -1), TAKE(out, -1), &ops, s);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	end_signals_close();
	fcntl(STDIN_FILENO, F_SETFL, in_flags);
	fcntl(output, F_SETFL, out_flags);
	drop_fd(&output);
	return !s->problem || fail(e, ERR_IO, 0, "lost the client: %s", s->problem);
}

void drop_server(struct server *s)
{
	drop_api(&s->api);
	drop_json(&s->greeting);
	free(s->problem);
}

void task_begin(struct task *t, struct server *s, json_object *id, void (*release)(struct task *))
{
	*t = (struct task){ .server = s, .id = json_object_get(id), .release = release };
	LIST_INSERT_HEAD(&s->tasks, t, link);
}

void task_end(struct task *t)
{
	struct server *s = t->server;
	LIST_REMOVE(t, link);
	if (t->request)
		api_close(t->request);
	drop_json(&t->id);
	t->release(t);
	if (s->input_ended && LIST_EMPTY(&s->tasks))
		uv_timer_start(&s->leaving, server_on_leaving, 0, 0);
}
