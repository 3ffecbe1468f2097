/* MCP's streamable HTTP transport, as a client. */
#include "daemon/mcp/http.h"

#include "common/mem.h"
#include "common/net/transfer.h"
#include "common/sse.h"

#include <sys/queue.h>
#include <uv.h>

enum { RESUME_MS = 1000, NOTICE_MS = 10000, NOTICES_MAX = 32 };

/* One message and its answer, or with no message the stream on which the server speaks unasked. */
struct exchange {
	LIST_ENTRY(exchange) entry;
	struct mcp_http *link; /* NULL once closed */
	enum { CALL, NOTICE, HANDSHAKE_END, LISTENING } kind;
	int64_t id; /* of a call */
	struct transfer *transfer;
	int status;
	bool resumed, streaming;
	struct sse events;
	struct buf body;
	uv_timer_t timer;
};

struct mcp_http {
	struct jsonrpc *rpc;
	char *url;
	struct strv headers, env;
	bool has_session;
	json_object *held; /* messages that must not overtake the end of the handshake */
	LIST_HEAD(, exchange) exchanges;
	size_t notices;
};

static void exchange_on_close(uv_handle_t *handle)
{
	struct exchange *x = handle->data;
	drop_sse(&x->events);
	drop_buf(&x->body);
	free(x);
}

static void exchange_close(struct exchange *x)
{
	struct mcp_http *link = TAKE(x->link, NULL);
	if (!link)
		return;
	link->notices -= x->kind == NOTICE;
	LIST_REMOVE(x, entry);
	transfer_release(x->transfer);
	uv_close((uv_handle_t *)&x->timer, exchange_on_close);
}

static struct exchange *exchange_new(struct mcp_http *link, int kind)
{
	struct exchange *x = NEW(struct exchange);
	*x = (struct exchange){ .link = link, .kind = kind };
	uv_timer_init(uv_default_loop(), &x->timer);
	x->timer.data = x;
	link->notices += kind == NOTICE;
	LIST_INSERT_HEAD(&link->exchanges, x, entry);
	return x;
}

static void exchange_start(struct exchange *x, json_object *message);
static void link_send(void *data, json_object *message);

static void exchange_end(struct exchange *x, const char *problem)
{
	struct mcp_http *link = x->link;
	exchange_close(x);
	if (x->kind == CALL) {
		jsonrpc_fail(link->rpc, x->id, problem);
	} else if (x->kind == HANDSHAKE_END) {
		AUTO(json) json_object *held = TAKE(link->held, NULL);
		exchange_start(exchange_new(link, LISTENING), NULL);
		JSON_EACH (message, held)
			link_send(link, message);
	}
}

static void exchange_on_headers(void *data, int status)
{
	struct exchange *x = data;
	const char *type = transfer_header(x->transfer, "Content-Type") ?: "";
	x->status = status;
	x->streaming = status == 200 && strcasestr(type, "text/event-stream");
	const char *session = transfer_header(x->transfer, "Mcp-Session-Id");
	if (session && status == 200 && !TAKE(x->link->has_session, true))
		strv_push(&x->link->headers, xformat("Mcp-Session-Id: %s", session));
}

static void exchange_on_data(void *data, const char *bytes, size_t size)
{
	struct exchange *x = data;
	enum sse_status status = x->body.size + size > FRAMED_SIZE_MAX ? SSE_TOO_LARGE : SSE_MORE;
	const char *end = bytes + size;
	if (!x->streaming)
		buf_add(&x->body, bytes, size);
	while (x->streaming && x->link && (status = sse_next(&x->events, &bytes, end)) == SSE_EVENT)
		jsonrpc_receive(x->link->rpc, buf_str(&x->events.data), x->events.data.size);
	if (x->link &&
	    (status == SSE_TOO_LARGE || (x->kind == CALL && !jsonrpc_awaits(x->link->rpc, x->id))))
		exchange_end(x, FRAMED_TOO_LARGE);
}

static char *explain(struct exchange *x)
{
	AUTO(json) json_object *body = NULL;
	struct err e;
	if (x->link->has_session && !x->resumed && (x->status == 404 || x->status == 400))
		return xstrdup(MCP_SESSION_GONE);
	if (x->status < 300)
		return xstrdup("it ended its reply without an answer");
	const char *said = json_parse(x->body.data, x->body.size, &body, &e)
				   ? json_str(json_at(body, "error"), "message")
				   : NULL;
	return xformat("it answered HTTP %d%s%.300s; %s", x->status, said ? ": " : "", said ?: "",
		       x->status == 401 || x->status == 403 ? "check the credentials in `headers`"
		       : x->status < 400  ? "redirects are not followed, so give the final `url`"
		       : x->status <= 405 ? "check that `url` is a streamable HTTP endpoint"
					  : "try again later");
}

static void exchange_on_timer(uv_timer_t *timer)
{
	struct exchange *x = timer->data;
	x->resumed = true;
	exchange_start(x, NULL);
}

static void exchange_on_done(void *data, const struct err *e)
{
	struct exchange *x = data;
	if (x->streaming && (x->kind == LISTENING || (x->kind == CALL && x->events.id.size))) {
		transfer_close(TAKE(x->transfer, NULL));
		uv_timer_start(&x->timer, exchange_on_timer, RESUME_MS, 0);
		return;
	}
	if (e && !x->status && (x->kind == CALL || x->resumed))
		jsonrpc_end(x->link->rpc, e->msg);
	else if (!e && x->status == 200)
		jsonrpc_receive(x->link->rpc, buf_str(&x->body), x->body.size);
	if (!x->link)
		return;
	AUTO(mem) char *problem = e ? xstrdup(e->msg) : explain(x);
	exchange_end(x, problem);
}

/* Posts the message, or with NULL asks for a stream, from where x's last one broke off. */
static void exchange_start(struct exchange *x, json_object *message)
{
	static const struct transfer_ops ops = { .on_headers = exchange_on_headers,
						 .on_data = exchange_on_data,
						 .on_done = exchange_on_done };
	AUTO(strv) struct strv headers = { 0 };
	strv_extend(&headers, x->link->headers.items);
	strv_add(&headers, message ? "Accept: application/json, text/event-stream"
				   : "Accept: text/event-stream");
	if (message)
		strv_add(&headers, "Content-Type: application/json");
	struct buf last_id = TAKE(x->events.id, (struct buf){ 0 });
	if (last_id.size)
		strv_push(&headers, xformat("Last-Event-ID: %s", last_id.data));
	drop_sse(&x->events);
	x->events = (struct sse){ .max = FRAMED_SIZE_MAX, .id = last_id };
	x->streaming = false;
	x->status = 0;

	size_t size = 0;
	struct transfer_request request = {
		.url = x->link->url,
		.headers = &headers,
		.env = &x->link->env,
		.body = message ? json_text(message, &size) : NULL,
		.timeout_ms = x->kind == CALL || x->kind == LISTENING ? 0 : NOTICE_MS,
	};
	request.body_size = size;
	x->transfer = transfer_start(&request, &ops, x);
}

static void drop_call(struct mcp_http *link, int64_t id)
{
	struct exchange *x;
	LIST_FOREACH (x, &link->exchanges, entry)
		if (x->kind == CALL && x->id == id)
			break;
	if (x)
		exchange_close(x);
}

static void link_send(void *data, json_object *message)
{
	struct mcp_http *link = data;
	const char *method = json_str(message, "method");
	/* A flood of requests from the server must not become one of connections. */
	if (!method && link->notices + json_count(link->held) >= NOTICES_MAX)
		return;
	if (link->held) {
		json_push(link->held, json_object_get(message));
		return;
	}
	if (str_eq(method, "notifications/cancelled"))
		drop_call(link, json_int(json_at(message, "params"), "requestId", 0));
	int64_t id = method ? json_int(message, "id", 0) : 0;
	if (str_eq(method, "notifications/initialized"))
		link->held = json_object_new_array();
	struct exchange *x = exchange_new(link, id ? CALL : link->held ? HANDSHAKE_END : NOTICE);
	x->id = id;
	exchange_start(x, message);
}

static void farewell_on_data(UNUSED void *data, UNUSED const char *bytes, UNUSED size_t size)
{
}

static void farewell_on_done(void *data, UNUSED const struct err *e)
{
	AUTO(mem) struct transfer **transfer = data;
	transfer_close(*transfer);
}

static void link_close(void *data)
{
	static const struct transfer_ops ops = { .on_data = farewell_on_data,
						 .on_done = farewell_on_done };
	AUTO(mem) struct mcp_http *link = data;
	for (struct exchange *x = LIST_FIRST(&link->exchanges), *next; x; x = next) {
		next = LIST_NEXT(x, entry);
		exchange_close(x);
	}
	if (link->has_session) {
		struct transfer **farewell = NEW(struct transfer *);
		*farewell = transfer_start(&(struct transfer_request){ .url = link->url,
								       .method = "DELETE",
								       .headers = &link->headers,
								       .env = &link->env,
								       .timeout_ms = NOTICE_MS },
					   &ops, farewell);
	}
	drop_json(&link->held);
	drop_strv(&link->headers);
	drop_strv(&link->env);
	free(link->url);
}

struct jsonrpc *mcp_http_open(json_object *entry, struct strv *take_env,
			      const struct jsonrpc_ops *ops, void *data, struct mcp_http **link,
			      struct err *e)
{
	static const struct jsonrpc_transport transport = { link_send, link_close };
	AUTO(strv) struct strv headers = { 0 };
	JSON_MEMBERS (name, value, json_at(entry, "headers")) {
		strv_push(&headers, xformat("%s: %s", name, json_object_get_string(value)));
		if (strpbrk(headers.items[headers.count - 1], "\r\n")) {
			err_set(e, ERR_CONFIG, 0, "the header %s holds a line break", name);
			return NULL;
		}
	}
	*link = NEW(struct mcp_http);
	**link = (struct mcp_http){ .rpc = jsonrpc_new(&transport, *link, ops, data),
				    .url = xstrdup(json_str(entry, "url")),
				    .headers = TAKE(headers, (struct strv){ 0 }),
				    .env = TAKE(*take_env, (struct strv){ 0 }) };
	return (*link)->rpc;
}

void mcp_http_agree(struct mcp_http *link, const char *version)
{
	strv_push(&link->headers, xformat("MCP-Protocol-Version: %s", version));
}
