/* libcurl's multi interface on the default loop. */
#include "common/net/curl_loop.h"

#include "common/defer.h"
#include "common/mem.h"

#include <uv.h>

enum { KEPT_CONNECTIONS_MAX = 32 };

static struct curl_loop {
	CURLM *multi;
	uv_timer_t timer;
	void (*on_worked)(void);
} * loop;

struct watch {
	uv_poll_t poll;
	curl_socket_t fd;
	int events;
};

static void work(curl_socket_t fd, int events)
{
	int running;
	curl_multi_socket_action(loop->multi, fd, events, &running);
}

static void watch_on_ready(uv_poll_t *poll, int status, int events)
{
	struct watch *w = poll->data;
	/* libuv stopped watching, but libcurl meets the error only after what is still unread. */
	if (status < 0)
		uv_poll_start(poll, w->events, watch_on_ready);
	work(w->fd, (status < 0 ? CURL_CSELECT_IN | CURL_CSELECT_OUT : 0) |
			    (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
			    (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
	loop->on_worked();
}

static void on_close(uv_handle_t *handle)
{
	free(handle->data);
}

static int on_socket(CURL *easy UNUSED, curl_socket_t fd, int what, void *data UNUSED, void *known)
{
	struct watch *w = known;
	if (what == CURL_POLL_REMOVE) {
		if (w)
			uv_close((uv_handle_t *)&w->poll, on_close);
		return 0;
	}
	if (!w) {
		w = NEW(struct watch);
		if (uv_poll_init_socket(uv_default_loop(), &w->poll, fd) < 0) {
			free(w);
			return 0; /* -1 would end every transfer; this one meets its deadline */
		}
		w->fd = fd;
		w->poll.data = w;
		curl_multi_assign(loop->multi, fd, w);
	}
	w->events =
		(what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
	uv_poll_start(&w->poll, w->events, watch_on_ready);
	return 0;
}

static void on_timeout(uv_timer_t *timer UNUSED)
{
	work(CURL_SOCKET_TIMEOUT, 0);
	loop->on_worked();
}

static int on_timer_change(CURLM *multi UNUSED, long delay_ms, void *data UNUSED)
{
	if (delay_ms < 0)
		uv_timer_stop(&loop->timer);
	else
		uv_timer_start(&loop->timer, on_timeout, delay_ms, 0);
	return 0;
}

CURLM *curl_loop_open(void (*on_worked)(void))
{
	if (loop)
		return loop->multi;
	loop = NEW(struct curl_loop);
	if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(loop->multi = curl_multi_init()))
		abort();
	loop->on_worked = on_worked;
	uv_timer_init(uv_default_loop(), &loop->timer);
	loop->timer.data = loop;
	curl_multi_setopt(loop->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
	curl_multi_setopt(loop->multi, CURLMOPT_TIMERFUNCTION, on_timer_change);
	curl_multi_setopt(loop->multi, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS_MAX);
	return loop->multi;
}

static void on_kicked(UNUSED void *data)
{
	if (loop)
		loop->on_worked();
}

void curl_loop_kick(void)
{
	work(CURL_SOCKET_TIMEOUT, 0);
	defer(on_kicked, NULL);
}

void curl_loop_close(void)
{
	if (!loop)
		return;
	curl_multi_cleanup(loop->multi);
	uv_close((uv_handle_t *)&TAKE(loop, NULL)->timer, on_close);
}
