/* One HTTP/1.1 connection from the client's side. */
#include "client/http.h"

#include "common/mem.h"

#include <poll.h>
#include <sys/socket.h>

enum { READ_SIZE = 64 << 10, BODY_MAX = 512 << 20 };

static int http_on_head(llhttp_t *parser)
{
	OWNER(parser, struct http, parser)->status = parser->status_code;
	return 0;
}

#define TOO_LARGE "it is over 512 MiB"

bool http_add_body(struct http *h, const char *data, size_t size, struct err *e)
{
	buf_add(&h->body, data, size);
	return h->body.size <= BODY_MAX ||
	       fail(e, ERR_IO, 0, "cannot read the daemon's reply: " TOO_LARGE);
}

static int http_on_body(llhttp_t *parser, const char *data, size_t size)
{
	if (http_add_body(OWNER(parser, struct http, parser), data, size, &(struct err){ 0 }))
		return 0;
	llhttp_set_error_reason(parser, TOO_LARGE);
	return HPE_USER;
}

static int http_on_complete(llhttp_t *parser)
{
	struct http *h = OWNER(parser, struct http, parser);
	h->complete = true;
	h->reusable = llhttp_should_keep_alive(parser) && !parser->upgrade;
	return 0;
}

static const llhttp_settings_t settings = {
	.on_headers_complete = http_on_head,
	.on_body = http_on_body,
	.on_message_complete = http_on_complete,
};

struct http *http_new(int take_fd)
{
	struct http *h = NEW(struct http);
	h->fd = take_fd;
	return h;
}

void drop_http(struct http **h)
{
	if (!*h)
		return;
	drop_fd(&(*h)->fd);
	drop_buf(&(*h)->body);
	free(TAKE(*h, NULL));
}

/* After a failed call: whether to repeat it. A loop may have left the socket non-blocking. */
static bool wait_to_repeat(int fd, short events)
{
	if (errno != EAGAIN)
		return errno == EINTR;
	poll(&(struct pollfd){ .fd = fd, .events = events }, 1, -1);
	return true;
}

bool http_send(struct http *h, const struct buf *request, struct err *e)
{
	llhttp_init(&h->parser, HTTP_RESPONSE, &settings);
	h->status = 0;
	h->complete = h->reusable = h->cut_off = false;
	drop_buf(&h->body);
	for (size_t sent = 0; sent < request->size;) {
		ssize_t size =
			send(h->fd, request->data + sent, request->size - sent, MSG_NOSIGNAL);
		if (size >= 0)
			sent += size;
		else if ((h->cut_off = errno == EPIPE || errno == ECONNRESET))
			break; /* an early reply may say why */
		else if (!wait_to_repeat(h->fd, POLLOUT))
			return fail(e, ERR_IO, errno, "cannot write to the daemon");
	}
	return true;
}

bool http_receive(struct http *h, struct err *e)
{
	char data[READ_SIZE];
	ssize_t size;
	while ((size = recv(h->fd, data, sizeof(data), 0)) < 0)
		if (!wait_to_repeat(h->fd, POLLIN))
			return fail(e, ERR_IO, errno, "lost the connection to the daemon");
	if (size == 0) {
		llhttp_finish(&h->parser);
		return h->complete || fail(e, ERR_IO, h->cut_off ? ECONNRESET : 0,
					   "the daemon stopped; `zuno debug paths` names its log");
	}
	llhttp_errno_t result = llhttp_execute(&h->parser, data, size);
	return result == HPE_OK || result == HPE_PAUSED_UPGRADE ||
	       fail(e, ERR_IO, 0, "cannot read the daemon's reply: %s",
		    llhttp_get_error_reason(&h->parser));
}
