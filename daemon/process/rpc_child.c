/* A long-lived child of the broker that speaks JSON-RPC over its stdin and stdout. */
#include "daemon/process/rpc_child.h"

#include "common/mem.h"
#include "daemon/process/tail.h"

#include <uv.h>

enum { GRACE_MS = 1000, STDERR_KEPT = 1000 };

/* It lasts until the owner has closed it and the child is dead. */
struct peer {
	struct jsonrpc *rpc;	 /* NULL once closed */
	struct process *process; /* NULL once dead */
	struct framed *stream;
	struct tail *errors;
	struct authority *authority;
	char *program;
	const char *problem; /* why we are ending it */
	bool terminated;
	uv_timer_t timer;
};

static void peer_on_close(uv_handle_t *handle)
{
	struct peer *p = handle->data;
	tail_close(p->errors);
	drop_authority(&p->authority);
	free(p->program);
	free(p);
}

static void peer_on_timer(uv_timer_t *timer)
{
	struct peer *p = timer->data;
	if (TAKE(p->terminated, true))
		process_kill(p->process);
	else
		process_signal(p->process, SIGTERM);
}

static void wind_down(struct peer *p)
{
	if (!p->process && !p->rpc && !uv_is_closing((uv_handle_t *)&p->timer))
		uv_close((uv_handle_t *)&p->timer, peer_on_close);
	else if (p->process && !uv_is_active((uv_handle_t *)&p->timer))
		uv_timer_start(&p->timer, peer_on_timer, GRACE_MS, GRACE_MS);
}

static void peer_send(void *link, json_object *message)
{
	struct peer *p = link;
	size_t size;
	const char *text = json_text(message, &size);
	framed_send(p->stream, text, size);
}

static void peer_close(void *link)
{
	struct peer *p = link;
	p->rpc = NULL;
	framed_close(TAKE(p->stream, NULL));
	wind_down(p);
}

static void peer_on_message(void *data, const char *text, size_t size)
{
	jsonrpc_receive(((struct peer *)data)->rpc, text, size);
}

/* The owner hears of it once the child is dead, since how it died says more. */
static void peer_on_end(void *data, const char *problem)
{
	struct peer *p = data;
	p->problem = problem;
	wind_down(p);
}

static void peer_on_started(void *data, int take_fds[STREAM_COUNT])
{
	struct peer *p = data;
	tail_attach(p->errors, TAKE(take_fds[STREAM_ERR], -1));
	if (p->stream)
		framed_attach(p->stream, TAKE(take_fds[STREAM_OUT], -1),
			      TAKE(take_fds[STREAM_IN], -1));
	for (size_t i = 0; i < STREAM_COUNT; i++)
		drop_fd(&take_fds[i]);
}

static void peer_on_note(void *data, const char *note)
{
	tail_add_line(((struct peer *)data)->errors, note);
}

static void peer_on_exit(void *data, const struct outcome *o)
{
	struct peer *p = data;
	p->process = NULL;
	uv_timer_stop(&p->timer);
	if (p->stream)
		framed_drain(p->stream);
	AUTO(buf) struct buf why = { 0 };
	if (p->problem)
		buf_printf(&why, "%s, and ", p->problem);
	launch_describe_end(p->program, o, &why);
	AUTO(mem) char *said = tail_text(p->errors);
	if (*said)
		buf_printf(&why, "; its stderr ends: %s", said);
	if (p->rpc)
		jsonrpc_end(p->rpc, why.data);
	wind_down(p);
}

struct jsonrpc *peer_start(struct authority *a, const struct launch *l, enum framing framing,
			   const struct jsonrpc_ops *ops, void *data, struct err *e)
{
	static const struct process_ops process_ops = { peer_on_started, peer_on_note,
							peer_on_exit };
	static const struct framed_ops stream_ops = { peer_on_message, peer_on_end };
	static const struct jsonrpc_transport transport = { peer_send, peer_close };
	struct launch launch = *l;
	launch.stdio = STDIO_INPUT;
	launch.resident = true;
	AUTO(mem) struct peer *p = NEW(struct peer);
	p->process = launch_start(a, &verdict_own_program, &launch, &process_ops, p, e);
	if (!p->process)
		return NULL;
	p->authority = authority_ref(a);
	p->program = xstrdup(l->argv->items[0]);
	p->errors = tail_new(STDERR_KEPT);
	p->stream = framed_new(framing, &stream_ops, p);
	p->rpc = jsonrpc_new(&transport, p, ops, data);
	uv_timer_init(uv_default_loop(), &p->timer);
	p->timer.data = p;
	return TAKE(p, NULL)->rpc;
}
