/* Calls to the daemon on the default loop, and its event streams. */
#include "client/exchange.h"
#include "common/defer.h"
#include "common/mem.h"
#include "common/sse.h"

#include <uv.h>

enum { EVENT_MAX = 256 << 20 };

struct api_request {
	uv_poll_t poll;
	struct transfer *transfer; /* for a daemon on TCP, in place of `poll` */
	struct exchange exchange;
	struct sse sse;
	const struct api_ops *ops;
	void *data;
	uint64_t heard_ms;
	struct err unsent; /* why the latest attempt to send failed */
	enum {
		REQUEST_READING,
		REQUEST_DEFERRED, /* the loop will call it, to send again or to say that it could
				     not */
		REQUEST_UNWATCHED,
		REQUEST_CLOSED,
	} state;
};

static void request_on_readable(uv_poll_t *poll, int status, int events);

static void watch(struct api_request *r)
{
	r->state = REQUEST_READING;
	r->poll.data = r;
	r->heard_ms = uv_now(uv_default_loop());
	if (uv_poll_init(uv_default_loop(), &r->poll, r->exchange.http->fd) < 0)
		abort(); /* only for a descriptor that is no socket, or is watched already */
	uv_poll_start(&r->poll, UV_READABLE, request_on_readable);
}

static void request_free(void *request)
{
	struct api_request *r = request;
	drop_exchange(&r->exchange);
	drop_sse(&r->sse);
	free(r);
}

static void request_on_unsent(void *request)
{
	struct api_request *r = request;
	if (r->state == REQUEST_CLOSED)
		return request_free(r);
	r->state = REQUEST_UNWATCHED;
	r->ops->on_done(r->data, NULL, &r->unsent);
}

/* A poll handle serves one descriptor, so a repeat waits for it to close. */
static void request_on_close(uv_handle_t *handle)
{
	struct api_request *r = handle->data;
	if (r->state != REQUEST_CLOSED && exchange_repeat(&r->exchange, &r->unsent))
		watch(r);
	else
		request_on_unsent(r);
}

static bool deliver_events(struct api_request *r, struct err *e)
{
	if (!r->ops->on_event || r->exchange.http->status != 200)
		return true;
	AUTO(buf) struct buf body = TAKE(r->exchange.http->body, (struct buf){ 0 });
	const char *at = buf_str(&body), *end = at + body.size;
	enum sse_status status;
	while (r->state == REQUEST_READING && (status = sse_next(&r->sse, &at, end)) != SSE_MORE) {
		AUTO(json) json_object *event = NULL;
		if (status == SSE_TOO_LARGE)
			return fail(e, ERR_IO, 0, "an event from the daemon is over 256 MiB");
		if (!json_parse(r->sse.data.data, r->sse.data.size, &event, e))
			return fail(e, ERR_IO, 0, "cannot read the daemon's event: %s", e->msg);
		r->ops->on_event(r->data, event, buf_str(&r->sse.id));
	}
	return true;
}

static void request_on_readable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	struct api_request *r = poll->data;
	struct err e;
	r->heard_ms = uv_now(poll->loop);
	enum exchange_step step = exchange_receive(&r->exchange, &e);
	if (step != EXCHANGE_FAILED && !deliver_events(r, &e))
		step = EXCHANGE_FAILED;
	if (r->state == REQUEST_CLOSED)
		return;
	if (step == EXCHANGE_MORE) {
		if (status < 0) /* libuv stopped watching, but more remains to be read */
			uv_poll_start(poll, UV_READABLE, request_on_readable);
	} else if (step == EXCHANGE_REPEAT) {
		r->state = REQUEST_DEFERRED;
		uv_close((uv_handle_t *)poll, request_on_close);
	} else {
		AUTO(json) json_object *reply = NULL;
		bool good = step == EXCHANGE_DONE && exchange_reply(&r->exchange, &reply, &e);
		uv_poll_stop(poll);
		r->ops->on_done(r->data, reply, good ? NULL : &e);
	}
}

static void transfer_on_headers(void *data, int status)
{
	((struct api_request *)data)->exchange.http->status = status;
}

static void transfer_on_data(void *data, const char *bytes, size_t size)
{
	struct api_request *r = data;
	struct http *reply = r->exchange.http;
	struct err e;
	r->heard_ms = uv_now(uv_default_loop());
	if (http_add_body(reply, bytes, size, &e) && deliver_events(r, &e))
		return;
	r->exchange.api->close_transfer(TAKE(r->transfer, NULL));
	r->ops->on_done(r->data, NULL, &e);
}

static void transfer_on_done(void *data, const struct err *failure)
{
	struct api_request *r = data;
	AUTO(json) json_object *reply = NULL;
	struct err e;
	bool good = false;
	if (failure && failure->kind == ERR_CONFIG)
		err_set(&e, ERR_DENIED, 0, "the server's certificate is not trusted: %s",
			failure->msg);
	else if (failure)
		err_set(&e, ERR_IO, 0, "cannot reach the server: %s", failure->msg);
	else if (r->exchange.http->status >= 300)
		exchange_refusal(&r->exchange, &e);
	else
		good = exchange_reply(&r->exchange, &reply, &e);
	r->ops->on_done(r->data, reply, good ? NULL : &e);
}

struct api_request *api_start(struct api *api, const char *method, const char *path,
			      json_object *body, const struct api_ops *ops, void *data)
{
	struct api_request *r = NEW(struct api_request);
	*r = (struct api_request){ .sse.max = EVENT_MAX, .ops = ops, .data = data };
	r->heard_ms = uv_now(uv_default_loop());
	if (api->start_transfer) {
		static const struct transfer_ops transfer_ops = { .on_headers = transfer_on_headers,
								  .on_data = transfer_on_data,
								  .on_done = transfer_on_done };
		r->exchange = (struct exchange){ .api = api, .http = http_new(-1) };
		r->transfer = api->start_transfer(api, method, path, body, &transfer_ops, r);
	} else if (exchange_start(&r->exchange, api, method, path, "", body, &r->unsent)) {
		watch(r);
	} else {
		r->state = REQUEST_DEFERRED;
		defer(request_on_unsent, r);
	}
	return r;
}

uint64_t api_heard_ms(const struct api_request *r)
{
	return r->heard_ms;
}

void api_close(struct api_request *r)
{
	if (r->state == REQUEST_UNWATCHED)
		return request_free(r);
	bool was_reading = TAKE(r->state, REQUEST_CLOSED) == REQUEST_READING;
	if (r->exchange.api->start_transfer) {
		r->exchange.api->close_transfer(r->transfer);
		defer(request_free, r);
	} else if (was_reading) {
		uv_close((uv_handle_t *)&r->poll, request_on_close);
	}
	drop_exchange(&r->exchange);
}
