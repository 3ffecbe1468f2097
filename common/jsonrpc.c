/* JSON-RPC 2.0 on the default loop, in both roles at once. */
#include "common/jsonrpc.h"

#include "common/mem.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/queue.h>
#include <uv.h>

struct pending {
	TAILQ_ENTRY(pending) link;
	int64_t id;
	uint64_t timeout_ms, due_ms;
	jsonrpc_done *done;
	void *data;
};

struct jsonrpc {
	const struct jsonrpc_transport *transport; /* NULL once closed */
	void *link;
	struct framed framed; /* the link, for jsonrpc_open */
	const struct jsonrpc_ops *ops;
	void *data;
	TAILQ_HEAD(, pending) calls;
	int64_t last_id;
	char *ended; /* why */
	uv_timer_t timer;
};

static json_object *message_new(const char *method, json_object *take_params)
{
	json_object *message = json_strings("jsonrpc", "2.0", "method", method);
	if (take_params)
		json_set(message, "params", take_params);
	return message;
}

static void transmit(struct jsonrpc *r, json_object *take_message)
{
	if (r->transport)
		r->transport->send(r->link, take_message);
	json_object_put(take_message);
}

void jsonrpc_notify(struct jsonrpc *r, const char *method, json_object *take_params)
{
	transmit(r, message_new(method, take_params));
}

static void answer(struct jsonrpc *r, json_object *id, const char *key, json_object *take_value)
{
	json_object *message = message_new(NULL, NULL);
	json_set(message, "id", json_object_get(id));
	json_set(message, key, take_value);
	transmit(r, message);
}

void jsonrpc_reply(struct jsonrpc *r, json_object *id, json_object *take_result)
{
	answer(r, id, "result", take_result);
}

void jsonrpc_refuse(struct jsonrpc *r, json_object *id, int code, const char *fmt, ...)
{
	char text[4096];
	va_list args;
	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	json_object *error = json_object_new_object();
	json_set_int(error, "code", code);
	json_set(error, "message", json_new_text(text, strlen(text)));
	answer(r, id, "error", error);
}

static struct pending *find(struct jsonrpc *r, int64_t id)
{
	struct pending *p;
	TAILQ_FOREACH (p, &r->calls, link)
		if (p->id == id)
			break;
	return p;
}

static struct pending *soonest(struct jsonrpc *r)
{
	struct pending *p, *first = NULL;
	TAILQ_FOREACH (p, &r->calls, link)
		if ((p->timeout_ms || r->ended) && (!first || p->due_ms < first->due_ms))
			first = p;
	return first;
}

static void jsonrpc_on_timer(uv_timer_t *timer);

static void set_timer(struct jsonrpc *r)
{
	struct pending *p = soonest(r);
	uint64_t now = uv_now(uv_default_loop());
	if (p)
		uv_timer_start(&r->timer, jsonrpc_on_timer,
			       p->due_ms > now && !r->ended ? p->due_ms - now : 0, 0);
	else
		uv_timer_stop(&r->timer);
}

static void settle(struct jsonrpc *r, struct pending *take_p, json_object *result,
		   const struct jsonrpc_error *error)
{
	AUTO(mem) struct pending *p = take_p;
	TAILQ_REMOVE(&r->calls, p, link);
	set_timer(r);
	if (error && error->kind == JSONRPC_TIMED_OUT && r->ops->on_abandoned)
		r->ops->on_abandoned(r->data, p->id);
	if (p->done && r->transport)
		p->done(p->data, result, error);
}

static void jsonrpc_on_timer(uv_timer_t *timer)
{
	struct jsonrpc *r = timer->data;
	struct pending *p = soonest(r);
	AUTO(mem) char *late = xformat("no answer within %" PRIu64 " ms", p->timeout_ms);
	settle(r, p, NULL,
	       &(struct jsonrpc_error){ .kind = r->ended ? JSONRPC_LOST : JSONRPC_TIMED_OUT,
					.message = r->ended ?: late });
}

static void start_clock(struct jsonrpc *r, struct pending *p)
{
	p->due_ms = uv_now(uv_default_loop()) + p->timeout_ms;
	set_timer(r);
}

int64_t jsonrpc_call(struct jsonrpc *r, const char *method, json_object *take_params,
		     uint64_t timeout_ms, jsonrpc_done *done, void *data)
{
	AUTO(json) json_object *message = message_new(method, take_params);
	json_set_int(message, "id", ++r->last_id);
	if (!r->transport)
		return r->last_id;
	struct pending *p = NEW(struct pending);
	*p = (struct pending){
		.id = r->last_id, .timeout_ms = timeout_ms, .done = done, .data = data
	};
	TAILQ_INSERT_TAIL(&r->calls, p, link);
	start_clock(r, p);
	if (!r->ended)
		transmit(r, TAKE(message, NULL));
	return r->last_id;
}

void jsonrpc_cancel(struct jsonrpc *r, int64_t id)
{
	struct pending *p = find(r, id);
	if (!p)
		return;
	p->done = NULL;
	settle(r, p, NULL, &(struct jsonrpc_error){ .kind = JSONRPC_TIMED_OUT });
}

void jsonrpc_extend(struct jsonrpc *r, int64_t id)
{
	struct pending *p = find(r, id);
	if (p)
		start_clock(r, p);
}

bool jsonrpc_awaits(struct jsonrpc *r, int64_t id)
{
	return find(r, id);
}

bool jsonrpc_ended(const struct jsonrpc *r)
{
	return r->ended;
}

void jsonrpc_fail(struct jsonrpc *r, int64_t id, const char *problem)
{
	struct pending *p = find(r, id);
	if (p)
		settle(r, p, NULL,
		       &(struct jsonrpc_error){ .kind = JSONRPC_LOST, .message = problem });
}

void jsonrpc_end(struct jsonrpc *r, const char *problem)
{
	if (r->ended)
		return;
	r->ended = xstrdup(problem ?: "the connection was closed");
	for (int64_t last = r->last_id;
	     !TAILQ_EMPTY(&r->calls) && TAILQ_FIRST(&r->calls)->id <= last;)
		jsonrpc_fail(r, TAILQ_FIRST(&r->calls)->id, r->ended);
	if (r->transport && r->ops->on_end)
		r->ops->on_end(r->data, problem);
}

/* An answer that comes late, twice or unasked is dropped. */
static void take_answer(struct jsonrpc *r, json_object *message)
{
	struct pending *p = find(r, json_int(message, "id", 0));
	json_object *given = json_at(message, "error");
	struct jsonrpc_error error = { JSONRPC_REFUSED, json_str(given, "message") ?: "it failed",
				       (int)json_int(given, "code", 0), json_at(given, "data") };
	if (p)
		settle(r, p, json_at(message, "result"), given ? &error : NULL);
}

static bool has(json_object *message, const char *key)
{
	return json_object_object_get_ex(message, key, NULL);
}

static void take_message(struct jsonrpc *r, json_object *message)
{
	const char *method = json_str(message, "method");
	json_object *id = json_at(message, "id"), *params = json_at(message, "params");
	if (!method && (has(message, "result") || has(message, "error")))
		take_answer(r, message);
	else if (!method && !r->ops->lenient)
		jsonrpc_refuse(r, id, JSONRPC_INVALID_REQUEST, "a request needs a `method`");
	else if (method && has(message, "id") && r->ops->on_request)
		r->ops->on_request(r->data, id, method, params);
	else if (method && has(message, "id"))
		jsonrpc_refuse(r, id, JSONRPC_NO_METHOD, "unknown method %s", method);
	else if (method && r->ops->on_notification)
		r->ops->on_notification(r->data, method, params);
}

void jsonrpc_receive(struct jsonrpc *r, const char *text, size_t size)
{
	AUTO(json) json_object *message = NULL;
	struct err e;
	if (!r->transport || r->ended || (r->ops->lenient && !memchr(text, '"', size)))
		return;
	if (!json_parse(text, size, &message, &e)) {
		if (!r->ops->lenient)
			jsonrpc_refuse(r, NULL, JSONRPC_PARSE_ERROR, "%s", e.msg);
		return;
	}
	if (!json_count(message))
		take_message(r, message);
	JSON_EACH (item, message)
		if (r->transport)
			take_message(r, item);
}

struct jsonrpc *jsonrpc_new(const struct jsonrpc_transport *transport, void *link,
			    const struct jsonrpc_ops *ops, void *data)
{
	struct jsonrpc *r = NEW(struct jsonrpc);
	*r = (struct jsonrpc){ .transport = transport, .link = link, .ops = ops, .data = data };
	TAILQ_INIT(&r->calls);
	uv_timer_init(uv_default_loop(), &r->timer);
	r->timer.data = r;
	return r;
}

static void jsonrpc_on_close(uv_handle_t *handle)
{
	struct jsonrpc *r = handle->data;
	free(r->ended);
	free(r);
}

void jsonrpc_close(struct jsonrpc *r)
{
	if (!r || !r->transport)
		return;
	for (struct pending *p = TAILQ_FIRST(&r->calls), *next; p; p = next) {
		next = TAILQ_NEXT(p, link);
		free(p);
	}
	TAILQ_INIT(&r->calls);
	TAKE(r->transport, NULL)->close(r->link);
	uv_close((uv_handle_t *)&r->timer, jsonrpc_on_close);
}

static void link_send(void *link, json_object *message)
{
	size_t size;
	const char *text = json_text(message, &size);
	/* One stray byte, echoed from a peer or part of a path, would end a strict reader. */
	AUTO(buf) struct buf valid = { 0 };
	text_add_valid(&valid, text, size);
	framed_send(link, valid.data, valid.size);
}

static void link_close(void *link)
{
	framed_close(link);
}

static void link_on_message(void *data, const char *text, size_t size)
{
	jsonrpc_receive(data, text, size);
}

static void link_on_end(void *data, const char *problem)
{
	jsonrpc_end(data, problem);
}

struct jsonrpc *jsonrpc_open(enum framing framing, int take_in, int take_out,
			     const struct jsonrpc_ops *ops, void *data)
{
	static const struct jsonrpc_transport transport = { link_send, link_close };
	static const struct framed_ops link_ops = { link_on_message, link_on_end };
	struct jsonrpc *r = jsonrpc_new(&transport, NULL, ops, data);
	r->link = &r->framed;
	framed_open(&r->framed, framing, &link_ops, r);
	byte_stream_attach(r->framed.stream, take_in, take_out);
	return r;
}
