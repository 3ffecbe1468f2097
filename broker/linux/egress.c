/* One command's proxy, as the broker sees it. */
#include "broker/linux/egress.h"

#include "broker/base/pair.h"
#include "broker/linux/child.h"
#include "common/log.h"
#include "common/mem.h"
#include "proto/wire.h"

#include <uv.h>

struct egress {
	uv_poll_t poll;
	int listener;
	const struct strv *domains;
	struct child proxy;
	struct channel *channel;
	void (*on_note)(void *data, struct frame *f);
	void *data;
};

static void egress_on_frame(void *data, struct frame *f)
{
	struct egress *g = data;
	frame_close_fds(f);
	if (f->type == BROKER_NOTE)
		g->on_note(g->data, f);
	channel_send(g->channel, &(struct frame){ .data = "" });
}

static void egress_on_end(void *data, UNUSED const char *problem)
{
	struct egress *g = data;
	log_line(LOG_WARNING, "a command's proxy has died");
	channel_close(TAKE(g->channel, NULL));
	shutdown(g->listener, SHUT_RDWR);
}

static bool start_proxy(struct egress *g, struct err *e)
{
	static const struct channel_ops ops = { .on_frame = egress_on_frame,
						.on_end = egress_on_end };
	AUTO(pair) struct pair p = PAIR_NONE;
	if (!pair_open(&p, e))
		return false;
	pid_t pid = child_fork(&g->proxy, (int[]){ p.theirs, g->listener }, 2, e);
	if (pid < 0)
		return false;
	if (pid == 0)
		child_exec(&(struct child_spec){ .role = "proxy",
						 .output = STDERR_FILENO,
						 .channel = p.theirs,
						 .control = g->listener });
	AUTO(buf) struct buf list = { 0 };
	wire_put_strv(&list, g->domains);
	g->channel = channel_start(TAKE(p.ours, -1), &ops, g);
	channel_send(g->channel, &(struct frame){ .data = list.data, .size = list.size });
	return true;
}

static void egress_on_connection(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	struct egress *g = OWNER(poll, struct egress, poll);
	struct err e;
	uv_poll_stop(poll);
	if (start_proxy(g, &e))
		return;
	log_line(LOG_ERR, "cannot start a proxy: %s", e.msg);
	shutdown(g->listener, SHUT_RDWR);
}

struct egress *egress_start(int take_listener, const struct strv *domains,
			    void (*on_note)(void *data, struct frame *f), void *data)
{
	struct egress *g = NEW(struct egress);
	*g = (struct egress){
		.listener = take_listener, .domains = domains, .on_note = on_note, .data = data
	};
	uv_poll_init(uv_default_loop(), &g->poll, g->listener);
	uv_poll_start(&g->poll, UV_READABLE, egress_on_connection);
	return g;
}

static void egress_on_close(uv_handle_t *handle)
{
	free(OWNER(handle, struct egress, poll));
}

void egress_close(struct egress *g)
{
	child_end(&g->proxy);
	if (g->channel)
		channel_close(g->channel);
	uv_close((uv_handle_t *)&g->poll, egress_on_close);
	drop_fd(&g->listener);
}
