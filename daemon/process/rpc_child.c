/* A long-lived child of the broker that speaks JSON-RPC over its stdin and stdout. */
#include "daemon/process/rpc_child.h"

#include "common/mem.h"

#include <uv.h>

enum { GRACE_MS = 1000, STDERR_KEPT = 1000 };

/* It lasts until the owner has closed it and the child is dead. */
struct rpc_child {
	struct jsonrpc *rpc;	 /* NULL once closed */
	struct process *process; /* NULL once dead */
	struct framed messages;
	struct byte_stream *errors;
	struct authority *authority;
	char *program;
	const char *problem; /* why we are ending it */
	bool terminated;
	uv_timer_t timer;
};

static void child_on_close(uv_handle_t *handle)
{
	struct rpc_child *c = handle->data;
	byte_stream_close(c->errors);
	drop_authority(&c->authority);
	free(c->program);
	free(c);
}

static void child_on_timer(uv_timer_t *timer)
{
	struct rpc_child *c = timer->data;
	if (TAKE(c->terminated, true))
		process_kill(c->process);
	else
		process_signal(c->process, SIGTERM);
}

static void wind_down(struct rpc_child *c)
{
	if (!c->process && !c->rpc && !uv_is_closing((uv_handle_t *)&c->timer))
		uv_close((uv_handle_t *)&c->timer, child_on_close);
	else if (c->process && !uv_is_active((uv_handle_t *)&c->timer))
		uv_timer_start(&c->timer, child_on_timer, GRACE_MS, GRACE_MS);
}

static void child_send(void *link, json_object *message)
{
	struct rpc_child *c = link;
	size_t size;
	const char *text = json_text(message, &size);
	framed_send(&c->messages, text, size);
}

static void child_close(void *link)
{
	struct rpc_child *c = link;
	c->rpc = NULL;
	framed_close(&c->messages);
	wind_down(c);
}

static void child_on_message(void *data, const char *text, size_t size)
{
	jsonrpc_receive(((struct rpc_child *)data)->rpc, text, size);
}

/* The owner hears of it once the child is dead, since how it died says more. */
static void child_on_end(void *data, const char *problem)
{
	struct rpc_child *c = data;
	c->problem = problem;
	wind_down(c);
}

static void child_on_started(void *data, int fds[STREAM_COUNT])
{
	struct rpc_child *c = data;
	byte_stream_attach(c->errors, TAKE(fds[STREAM_ERR], -1), -1);
	if (c->messages.stream)
		byte_stream_attach(c->messages.stream, TAKE(fds[STREAM_OUT], -1),
				   TAKE(fds[STREAM_IN], -1));
}

static void child_on_note(void *data, const char *note)
{
	byte_stream_tail_add_line(((struct rpc_child *)data)->errors, note);
}

static void child_on_exit(void *data, const struct outcome *o, UNUSED const char *nothing)
{
	struct rpc_child *c = data;
	c->process = NULL;
	uv_timer_stop(&c->timer);
	byte_stream_drain(c->messages.stream);
	AUTO(buf) struct buf why = { 0 };
	if (c->problem)
		buf_printf(&why, "%s, and ", c->problem);
	launch_describe_end(c->program, o, &why);
	AUTO(mem) char *said = byte_stream_tail_text(c->errors);
	if (*said)
		buf_printf(&why, "; its stderr ends: %s", said);
	if (c->rpc)
		jsonrpc_end(c->rpc, why.data);
	wind_down(c);
}

struct jsonrpc *rpc_child_start(struct authority *a, const struct launch *l, enum framing framing,
				const struct jsonrpc_ops *ops, void *data, struct err *e)
{
	static const struct launch_ops launch_ops = { .on_started = child_on_started,
						      .on_note = child_on_note,
						      .on_exit = child_on_exit };
	static const struct framed_ops message_ops = { child_on_message, child_on_end };
	static const struct jsonrpc_transport transport = { child_send, child_close };
	struct launch launch = *l;
	launch.stdio = STDIO_INPUT;
	launch.resident = true;
	AUTO(mem) struct rpc_child *c = NEW(struct rpc_child);
	c->process = launch_start(a, &verdict_own_program, &launch, &launch_ops, c, e);
	if (!c->process)
		return NULL;
	c->authority = authority_ref(a);
	c->program = xstrdup(l->argv->items[0]);
	c->errors = byte_stream_new_tail(STDERR_KEPT);
	framed_open(&c->messages, framing, &message_ops, c);
	c->rpc = jsonrpc_new(&transport, c, ops, data);
	uv_timer_init(uv_default_loop(), &c->timer);
	c->timer.data = c;
	return TAKE(c, NULL)->rpc;
}
