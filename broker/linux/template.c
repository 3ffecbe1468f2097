/* Mounts that bubblewrap has built once, for many sandboxes to be copied from. */
#include "broker/linux/template.h"

#include "broker/base/pair.h"
#include "common/log.h"
#include "common/mem.h"
#include "proto/channel.h"

#include <fcntl.h>
#include <uv.h>

enum {
	/* A spare holds its template, so this need only bridge the gap between two commands. */
	UNUSED_LIFE_MS = 1000,
	FAILURES_MAX = 3,
	PAUSE_MS = 10 * 60 * 1000,
};

struct template
{
	LIST_ENTRY(template) link;
	uv_timer_t timer; /* runs while nothing holds it */
	unsigned holders;
	bool retired;
	struct buf key;
	char *session;
	struct child child;
	struct channel *channel;
};

static LIST_HEAD(, template) all;
static unsigned failures; /* in a row */
static uint64_t pause_ends_ms;

bool templates_work(void)
{
	return uv_now(uv_default_loop()) >= pause_ends_ms;
}

void templates_excuse(void)
{
	failures = 0;
}

static void template_on_close(uv_handle_t *handle)
{
	struct template *t = OWNER(handle, struct template, timer);
	drop_buf(&t->key);
	free(t->session);
	free(t);
}

void template_retire(struct template *t)
{
	if (!TAKE(t->retired, true))
		LIST_REMOVE(t, link);
	if (t->holders)
		return;
	child_end(&t->child);
	channel_close(t->channel);
	uv_close((uv_handle_t *)&t->timer, template_on_close);
}

bool template_is_retired(const struct template *t)
{
	return t->retired;
}

static void template_on_expiry(uv_timer_t *timer)
{
	template_retire(OWNER(timer, struct template, timer));
}

static void template_on_end(void *template, const char *problem)
{
	template_failed(template, problem ?: "a template ended");
}

static void template_on_frame(UNUSED void *template, UNUSED struct frame *f)
{
}

struct template *template_find(const struct buf *key)
{
	struct template *t;
	LIST_FOREACH (t, &all, link)
		if (buf_eq(&t->key, key))
			break;
	if (t) {
		t->holders++;
		uv_timer_stop(&t->timer);
	}
	return t;
}

struct template *template_start(const struct buf *key, const char *session, const struct buf *setup,
				struct child_spec spec, struct err *e)
{
	static const struct channel_ops ops = { .on_frame = template_on_frame,
						.on_end = template_on_end };
	AUTO(mem) struct template *t = NEW(struct template);
	AUTO(pair) struct pair p = PAIR_NONE;
	if (!pair_open(&p, e))
		return NULL;
	spec.role = "copier";
	spec.channel = p.theirs;
	spec.control = -1;
	if (!child_start(&t->child, &spec, e))
		return NULL;
	t->holders = 1;
	t->session = xstrdup(session);
	buf_add(&t->key, key->data, key->size);
	uv_timer_init(uv_default_loop(), &t->timer);
	LIST_INSERT_HEAD(&all, t, link);
	t->channel = channel_start(TAKE(p.ours, -1), &ops, t);
	channel_send(
		t->channel,
		&(struct frame){ .type = INIT_SETUP, .data = setup->data, .size = setup->size });
	return TAKE(t, NULL);
}

void template_copy(struct template *t, const struct child_spec *spec)
{
	const int given[] = { spec->errors, spec->channel, spec->control };
	struct frame f = { .type = INIT_COPY };
	for (size_t i = 0; i < COUNT(given); i++)
		if ((f.fds[f.fd_count] = fcntl(given[i], F_DUPFD_CLOEXEC, 0)) >= 0)
			f.fd_count++;
	if (f.fd_count == COUNT(given))
		channel_send(t->channel, &f);
	else
		frame_close_fds(&f);
}

void template_failed(struct template *t, const char *why)
{
	if (t->retired)
		return;
	if (++failures >= FAILURES_MAX)
		pause_ends_ms = uv_now(t->timer.loop) + PAUSE_MS;
	if (failures == FAILURES_MAX)
		log_line(LOG_INFO, "bubblewrap will build each sandbox, as copying failed: %s",
			 why);
	template_retire(t);
}

void template_leave(struct template *t)
{
	if (--t->holders == 0)
		uv_timer_start(&t->timer, template_on_expiry, t->retired ? 0 : UNUSED_LIFE_MS, 0);
}

void templates_release(const char *session)
{
	for (struct template *t = LIST_FIRST(&all), *next; t; t = next) {
		next = LIST_NEXT(t, link);
		if (!session || str_eq(t->session, session))
			template_retire(t);
	}
}
