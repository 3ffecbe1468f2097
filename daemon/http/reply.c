/* Writing answers. */
#include "daemon/http/reply.h"

#include "daemon/http/connection.h"

#include <time.h>

#define JSON_TYPE "application/json"

static const char *reason_of(int status)
{
	static const struct {
		int status;
		const char *reason;
	} reasons[] = {
		{ 200, "OK" },
		{ 101, "Switching Protocols" },
		{ 204, "No Content" },
		{ 400, "Bad Request" },
		{ 401, "Unauthorized" },
		{ 403, "Forbidden" },
		{ 404, "Not Found" },
		{ 405, "Method Not Allowed" },
		{ 408, "Request Timeout" },
		{ 409, "Conflict" },
		{ 413, "Content Too Large" },
		{ 414, "URI Too Long" },
		{ 422, "Unprocessable Content" },
		{ 429, "Too Many Requests" },
		{ 431, "Request Header Fields Too Large" },
		{ 501, "Not Implemented" },
		{ 502, "Bad Gateway" },
		{ 503, "Service Unavailable" },
		{ 505, "HTTP Version Not Supported" },
		{ 507, "Insufficient Storage" },
	};
	for (size_t i = 0; i < COUNT(reasons); i++)
		if (reasons[i].status == status)
			return reasons[i].reason;
	return "Internal Server Error";
}

static const char *current_date(void)
{
	static char text[32];
	static time_t written;
	time_t now = time(NULL);
	struct tm parts;
	if (TAKE(written, now) != now)
		strftime(text, sizeof(text), "%a, %d %b %Y %T GMT", gmtime_r(&now, &parts));
	return text;
}

void reply_begin(struct buf *out, int status)
{
	buf_printf(out, "HTTP/1.1 %d %s\r\nDate: %s\r\n", status, reason_of(status),
		   current_date());
	buf_add_str(out, "Cache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n");
}

/* body is NULL for none. m is NULL where no request was read. */
static void reply_end(struct buf *out, const struct message *m, const char *type, const char *body,
		      size_t size)
{
	if (!m || !m->keep_alive)
		buf_add_str(out, "Connection: close\r\n");
	else if (!message_is_http_1_1(m))
		buf_add_str(out, "Connection: keep-alive\r\n");
	if (body)
		buf_printf(out, "Content-Type: %s\r\nContent-Length: %zu\r\n", type, size);
	buf_add_str(out, "\r\n");
	if (body && !(m && m->head_read && m->parser.method == HTTP_HEAD))
		buf_add(out, body, size);
}

static void add_refusal(struct buf *out, const struct message *m, const struct refusal *r)
{
	AUTO(json) json_object *body = json_object_new_object();
	json_set(body, "error", json_strings("code", r->code, "message", r->message));
	size_t size;
	const char *text = json_text(body, &size);
	reply_begin(out, r->status);
	buf_add_str(out, buf_str(&r->headers));
	reply_end(out, m, JSON_TYPE, text, size);
}

void reply_refusal(struct connection *c)
{
	add_refusal(&c->out, &c->message, &c->refusal);
	connection_answered(c);
}

void reply_turn_away(int fd, const struct refusal *r)
{
	AUTO(buf) struct buf out = { 0 };
	add_refusal(&out, NULL, r);
	send(fd, out.data, out.size, MSG_NOSIGNAL | MSG_DONTWAIT);
	/* Closing over unread input would reset the connection. */
	recv(fd, buf_reserve(&out, HEAD_SIZE_MAX), HEAD_SIZE_MAX, MSG_DONTWAIT);
}

bool request_reply_file(struct request *r, const char *type, const char *headers, const char *body,
			size_t size)
{
	struct connection *c = connection_of(r);
	reply_begin(&c->out, body ? 200 : 204);
	buf_add_str(&c->out, headers);
	reply_end(&c->out, &c->message, type, body, size);
	connection_answered(c);
	return true;
}

bool request_reply_text(struct request *r, const char *json, size_t size)
{
	return request_reply_file(r, JSON_TYPE, "", json, size);
}

bool request_reply_empty(struct request *r)
{
	return request_reply_text(r, NULL, 0);
}

bool request_reply(struct request *r, json_object *take_data)
{
	AUTO(json) json_object *body = json_object_new_object();
	json_set(body, "data", take_data);
	size_t size;
	const char *text = json_text(body, &size);
	return request_reply_text(r, text, size);
}

bool request_fail(struct request *r, const struct err *e)
{
	struct connection *c = connection_of(r);
	if (e->kind == ERR_IO || e->kind == ERR_FULL)
		connection_log(c->name, e->msg);
	refuse_with(&c->refusal, e);
	reply_refusal(c);
	return true;
}

int request_upgrade(struct request *r, const char *protocol)
{
	struct connection *c = connection_of(r);
	if (!str_eq(request_header(r, "Upgrade"), protocol) || connection_backlog(c) || c->fd < 0) {
		refuse(&c->refusal, 400, err_code(ERR_INVALID),
		       "this route needs `Upgrade: %s`, and no other request in flight", protocol);
		reply_refusal(c);
		return -1;
	}
	reply_begin(&c->out, 101);
	buf_printf(&c->out, "Connection: Upgrade\r\nUpgrade: %s\r\n\r\n", protocol);
	bool sent = send(c->fd, c->out.data, c->out.size, MSG_NOSIGNAL) == (ssize_t)c->out.size;
	AUTO(fd) int fd = connection_detach(c);
	return sent ? TAKE(fd, -1) : -1;
}
