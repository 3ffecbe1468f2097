/* One API request and its reply. */
#include "client/exchange.h"

#include <poll.h>

enum { ATTEMPTS_MAX = 20 };

/* An idle connection that has turned readable was closed by the daemon. */
static struct http *take_idle(struct api *api)
{
	if (api->idle && poll(&(struct pollfd){ .fd = api->idle->fd, .events = POLLIN }, 1, 0) != 0)
		drop_http(&api->idle);
	return TAKE(api->idle, NULL);
}

bool exchange_repeat(struct exchange *x, struct err *e)
{
	drop_http(&x->http);
	x->attempts++;
	if (!(x->http = take_idle(x->api))) {
		int fd = x->api->connect(x->api, e);
		if (fd < 0)
			return false;
		x->http = http_new(fd);
	}
	return http_send(x->http, &x->request, e);
}

bool exchange_start(struct exchange *x, struct api *api, const char *method, const char *path,
		    const char *headers, json_object *body, struct err *e)
{
	size_t size = 0;
	const char *text = body ? json_text(body, &size) : "";
	x->api = api;
	buf_printf(&x->request, "%s %s HTTP/1.1\r\n%s%s", method, path, buf_str(&api->headers),
		   headers);
	if (body)
		buf_printf(&x->request, "Content-Type: application/json\r\nContent-Length: %zu\r\n",
			   size);
	buf_add_str(&x->request, "\r\n");
	buf_add(&x->request, text, size);
	return exchange_repeat(x, e);
}

bool exchange_reply(const struct exchange *x, json_object **reply, struct err *e)
{
	const struct buf *body = &x->http->body;
	return !body->size || json_parse(body->data, body->size, reply, e) ||
	       fail(e, ERR_IO, 0, "cannot read the daemon's reply: %s", e->msg);
}

bool exchange_refusal(const struct exchange *x, struct err *e)
{
	AUTO(json) json_object *reply = NULL;
	exchange_reply(x, &reply, e);
	json_object *error = json_at(reply, "error");
	if (json_str(error, "message"))
		err_set(e, err_kind_of(json_str(error, "code")), 0, "%s",
			json_str(error, "message"));
	else
		err_set(e, ERR_IO, 0, "the server answered with HTTP status %d", x->http->status);
	return str_eq(json_str(error, "code"), "daemon_replaced");
}

enum exchange_step exchange_receive(struct exchange *x, struct err *e)
{
	bool untouched;
	if (!http_receive(x->http, e))
		untouched = e->sys == ECONNRESET && !x->http->status;
	else if (!x->http->complete)
		return EXCHANGE_MORE;
	else if (x->http->status < 300)
		return EXCHANGE_DONE;
	else
		untouched = exchange_refusal(x, e);
	return untouched && x->attempts < ATTEMPTS_MAX ? EXCHANGE_REPEAT : EXCHANGE_FAILED;
}

void drop_exchange(struct exchange *x)
{
	if (x->http && x->http->reusable && !x->api->idle)
		x->api->idle = TAKE(x->http, NULL);
	drop_http(&x->http);
	drop_buf(&x->request);
}
