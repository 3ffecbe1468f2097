/* One client's connection: its socket, its deadlines, and the order of its requests. */
#include "daemon/http/connection.h"

#include "common/log.h"
#include "common/mem.h"
#include "daemon/http/dispatch.h"
#include "daemon/http/event_stream.h"
#include "daemon/http/reply.h"
#include "daemon/http/server.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <strings.h>

enum {
	READ_SIZE = 64 << 10, /* also the bound of input and output that wait for their turn */
	REQUEST_MS = 10000,
	BODY_BYTES_PER_MS = 16, /* a body earns more time by arriving */
	IDLE_MS = 75000,
	STALLED_MS = 120000,
	LINGER_MS = 5000,
	LOG_LINES_PER_MINUTE = 60,
};

static void connection_on_ready(uv_poll_t *poll, int status, int events);
static void connection_on_deadline(uv_timer_t *timer);

void connection_log(const char *name, const char *why)
{
	static uint64_t minute, lines;
	uint64_t now = uv_now(uv_default_loop()) / 60000;
	if (TAKE(minute, now) != now)
		lines = 0;
	/* Anyone can cause these lines, and must not stall us on a pipe that nobody reads. */
	struct pollfd log = { .fd = STDERR_FILENO, .events = POLLOUT };
	if (lines++ < LOG_LINES_PER_MINUTE && poll(&log, 1, 0) == 1)
		log_line(LOG_WARNING, "refused %s: %s", name, why);
}

static void set_deadline(struct connection *c, uint64_t after_ms)
{
	uv_timer_start(&c->timer, connection_on_deadline, after_ms, 0);
}

static void forget_request(struct connection *c)
{
	struct request *r = &c->request;
	drop_json(&r->body);
	drop_stored_session(&r->session);
	*r = (struct request){ .local = r->local, .client = c->name };
	drop_strv(&c->scratch);
	drop_refusal(&c->refusal);
	message_reset(&c->message);
}

static void connection_on_close(uv_handle_t *handle)
{
	struct connection *c = handle->data;
	if (--c->handles)
		return;
	forget_request(c);
	drop_buf(&c->in);
	drop_buf(&c->out);
	free(c);
}

/* False if the client has gone. */
static bool transmit(struct connection *c)
{
	if (!connection_backlog(c))
		return true;
	ssize_t size = send(c->fd, c->out.data + c->sent, connection_backlog(c), MSG_NOSIGNAL);
	if (size < 0)
		return errno == EAGAIN || errno == EINTR;
	c->sent += size;
	if (!connection_backlog(c)) {
		drop_buf(&c->out);
		c->sent = 0;
	} else if (c->sent >= connection_backlog(c)) {
		buf_consume(&c->out, TAKE(c->sent, 0));
	}
	return true;
}

/* The handle is closed before the descriptor. Closing it afterwards would stop the polling of
 * whatever has been given the same number since. */
static void hang_up(struct connection *c)
{
	if (!uv_is_closing((uv_handle_t *)&c->poll))
		uv_close((uv_handle_t *)&c->poll, connection_on_close);
	uv_timer_stop(&c->timer);
	drop_fd(&c->fd);
}

static void dispose(struct connection *c)
{
	c->phase = PHASE_CLOSED;
	hang_up(c);
	uv_close((uv_handle_t *)&c->timer, connection_on_close);
	server_forget(c);
}

/* Whether a handler holds the request and has no way to hear that its client left. */
static bool is_pinned(const struct connection *c)
{
	return c->phase == PHASE_HANDLING && !c->request.on_gone;
}

void connection_close(struct connection *c)
{
	if (c->phase == PHASE_CLOSED)
		return;
	if (is_pinned(c)) {
		hang_up(c);
		return;
	}
	if (c->stream)
		event_stream_free(TAKE(c->stream, NULL));
	transmit(c);
	dispose(c);
	if (c->request.on_gone)
		TAKE(c->request.on_gone, NULL)(c->request.data);
}

int connection_detach(struct connection *c)
{
	int fd = TAKE(c->fd, -1);
	dispose(c);
	return fd;
}

/* Our own user's clients may idle, and may pause their output in a pager, for as long as they like.
 */
static void schedule(struct connection *c)
{
	const struct message *m = &c->message;
	if (c->phase == PHASE_REFUSING || c->phase == PHASE_LINGERING)
		return;
	if (connection_backlog(c) && !c->request.local) {
		set_deadline(c, STALLED_MS);
	} else if (c->phase == PHASE_READING && m->received && !m->complete) {
		uint64_t now = uv_now(uv_default_loop());
		uint64_t due = c->began_ms + REQUEST_MS + m->body.size / BODY_BYTES_PER_MS;
		set_deadline(c, due > now ? due - now : 0);
	} else if (c->phase == PHASE_READING && !c->request.local) {
		set_deadline(c, c->served ? IDLE_MS : REQUEST_MS);
	} else {
		uv_timer_stop(&c->timer);
	}
}

/* Unfinished work is resumed by asking for writability, which fires in the next turn of the loop.
 * Other clients are served in between. */
static void watch(struct connection *c)
{
	bool has_work = (c->phase == PHASE_READING && (c->in.size || c->at_eof)) ||
			c->phase == PHASE_ENDING ||
			(c->stream && event_stream_is_behind(c->stream));
	int events = connection_backlog(c) || has_work ? UV_WRITABLE : 0;
	if (!c->at_eof && c->in.size < READ_SIZE)
		events |= UV_READABLE;
	else if (c->request.on_gone && !c->at_eof)
		events |= UV_DISCONNECT;
	if (TAKE(c->events, events) != events)
		uv_poll_start(&c->poll, events, connection_on_ready);
}

void connection_send(struct connection *c)
{
	if (c->advancing)
		return;
	if (c->fd < 0) {
		connection_close(c);
		return;
	}
	transmit(c);
	schedule(c);
	watch(c);
}

void connection_answered(struct connection *c)
{
	c->request.on_gone = NULL;
	c->phase = c->message.keep_alive ? PHASE_READING : PHASE_ENDING;
	if (!c->advancing)
		forget_request(c);
	connection_send(c);
}

static void answer_refusal(struct connection *c)
{
	if (!c->refusal.delay_ms) {
		reply_refusal(c);
		return;
	}
	c->phase = PHASE_REFUSING;
	set_deadline(c, c->refusal.delay_ms);
}

static void abandon_request(struct connection *c)
{
	connection_log(c->name, c->refusal.message);
	c->message.keep_alive = false;
	reply_refusal(c);
}

static void on_head(struct connection *c)
{
	struct message *m = &c->message;
	const char *expect = message_header(m, "Expect");
	bool waits = expect && strcasecmp(expect, "100-continue") == 0 && message_is_http_1_1(m);
	bool admitted = dispatch_admit(c);
	if (m->complete)
		return;
	if (admitted && waits) {
		buf_add_str(&c->out, "HTTP/1.1 100 Continue\r\n\r\n");
	} else if (!admitted &&
		   (waits || m->parser.flags & F_CHUNKED || m->parser.content_length > READ_SIZE)) {
		/* Only a short body is worth reading to keep the connection. */
		m->keep_alive = false;
		answer_refusal(c);
	}
}

static void on_request(struct connection *c)
{
	if (c->refusal.status)
		answer_refusal(c);
	else if (TAKE(c->resuming, false))
		dispatch_resume(c);
	else
		dispatch_run(c);
	if (c->phase == PHASE_READING)
		forget_request(c);
	else if (c->phase == PHASE_STREAMING)
		drop_stored_session(&c->request.session);
}

/* Serves requests until one has to wait, and returns the number of bytes used. */
static size_t serve(struct connection *c, const char *data, size_t size)
{
	size_t left = size;
	while (c->phase == PHASE_READING &&
	       (c->message.complete || (left && connection_backlog(c) < READ_SIZE))) {
		if (!c->message.received)
			c->began_ms = uv_now(uv_default_loop());
		enum message_step step = message_read(&c->message, &data, &left, &c->refusal);
		if (step == MESSAGE_HEAD)
			on_head(c);
		else if (step == MESSAGE_END)
			on_request(c);
		else if (step == MESSAGE_BAD)
			abandon_request(c);
	}
	return size - left;
}

static void take_input(struct connection *c, bool readable)
{
	static char fresh[READ_SIZE];
	ssize_t size = readable ? recv(c->fd, fresh, sizeof(fresh), 0) : -1;
	c->at_eof |= size == 0 || (readable && size < 0 && errno != EAGAIN && errno != EINTR);
	size_t used = size > 0 && !c->in.size ? serve(c, fresh, size) : 0;
	if (size > 0 && used < (size_t)size)
		buf_add(&c->in, fresh + used, size - used);
	if (c->in.size)
		buf_consume(&c->in, serve(c, c->in.data, c->in.size));
	if (!c->in.size || c->phase >= PHASE_STREAMING)
		drop_buf(&c->in);
}

/* A client that has only finished sending still gets its answers, unless a handler waits for it to
 * leave: over TCP the two look the same. False if nothing more is to be done. */
static bool settle(struct connection *c)
{
	if (c->at_eof && (c->request.on_gone || c->stream || c->phase == PHASE_LINGERING))
		return false;
	if (c->at_eof && c->phase == PHASE_READING && !c->in.size)
		c->phase = PHASE_ENDING;
	if (c->phase != PHASE_ENDING || connection_backlog(c))
		return true;
	if (c->at_eof || shutdown(c->fd, SHUT_WR) < 0)
		return false;
	c->phase = PHASE_LINGERING;
	set_deadline(c, LINGER_MS);
	return true;
}

static void connection_on_ready(uv_poll_t *poll, int status, int events)
{
	struct connection *c = poll->data;
	c->at_eof |= events & UV_DISCONNECT;
	c->advancing = true;
	if (c->resuming)
		on_request(c);
	take_input(c, events & UV_READABLE);
	if (c->stream)
		event_stream_catch_up(c->stream);
	c->advancing = false;
	if (c->phase == PHASE_CLOSED)
		return;
	if (status < 0 || !transmit(c) || !settle(c)) {
		connection_close(c);
		return;
	}
	schedule(c);
	watch(c);
}

void connection_resume(struct connection *c)
{
	if (c->fd < 0) {
		dispose(c);
		return;
	}
	c->resuming = true;
	connection_on_ready(&c->poll, 0, 0);
}

static void connection_on_deadline(uv_timer_t *timer)
{
	struct connection *c = timer->data;
	if (c->phase == PHASE_REFUSING) {
		reply_refusal(c);
	} else if (c->phase == PHASE_READING && c->message.received && !connection_backlog(c)) {
		refuse(&c->refusal, 408, "timeout",
		       "the request did not arrive within %d seconds, plus one for each %d kB of body",
		       REQUEST_MS / 1000, BODY_BYTES_PER_MS);
		abandon_request(c);
	} else {
		connection_close(c);
	}
}

static void name_peer(struct connection *c)
{
	char address[INET6_ADDRSTRLEN];
	if (IN6_IS_ADDR_V4MAPPED(&c->peer))
		inet_ntop(AF_INET, &c->peer.s6_addr[12], address, sizeof(address));
	else
		inet_ntop(AF_INET6, &c->peer, address, sizeof(address));
	snprintf(c->name, sizeof(c->name), "tcp:%s", address);
}

struct connection *connection_start(int take_fd, const struct in6_addr *peer)
{
	struct connection *c = NEW(struct connection);
	*c = (struct connection){ .fd = take_fd, .handles = 2, .name = "local" };
	c->request.local = !peer;
	if (peer) {
		c->peer = *peer;
		name_peer(c);
	}
	forget_request(c);
	uv_poll_init(uv_default_loop(), &c->poll, take_fd);
	uv_timer_init(uv_default_loop(), &c->timer);
	c->poll.data = c->timer.data = c;
	connection_send(c);
	return c;
}
