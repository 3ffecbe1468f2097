/* The listening sockets, and the set of connections. */
#include "daemon/http/server.h"

#include "common/mem.h"
#include "common/unix_socket.h"
#include "daemon/http/connection.h"
#include "daemon/http/event_stream.h"
#include "daemon/http/reply.h"
#include "daemon/http/tcp.h"

#include <netinet/tcp.h>
#include <sys/param.h>

enum { CONNECTIONS_MAX = 4096, ACCEPTS_PER_TURN = 64, ACCEPT_PAUSE_MS = 100 };

struct listener {
	uv_poll_t poll;
	int fd;
	bool local;
	SLIST_ENTRY(listener) link;
};

static struct {
	SLIST_HEAD(, listener) listeners;
	LIST_HEAD(, connection) connections;
	size_t counts[2]; /* TCP and local apart, so that nobody can lock the owner out */
	struct strv urls;
	bool exposed;
	uv_timer_t pause;
} server;

const struct server_owner *server_owner;

/* Each kind leaves descriptors for the other, and for commands and files. */
static size_t connection_limit(void)
{
	return MIN(CONNECTIONS_MAX, sysconf(_SC_OPEN_MAX) * 2 / 5);
}

void server_forget(struct connection *c)
{
	LIST_REMOVE(c, link);
	server.counts[c->request.local]--;
	server_owner->on_change();
}

/* At the limit, the oldest TCP connection that has not logged in makes way for a new one, so that
 * strangers cannot use up the connections. */
static bool make_room(bool local)
{
	if (server.counts[local] < connection_limit())
		return true;
	struct connection *c, *oldest = NULL;
	LIST_FOREACH (c, &server.connections, link)
		if (!local && !c->request.local && !c->served)
			oldest = c;
	if (oldest)
		connection_close(oldest);
	return oldest;
}

static bool admit(int fd, bool local, struct refusal *r)
{
	if (local && !unix_peer_is_us(fd))
		return refuse(r, 403, err_code(ERR_DENIED), "this daemon belongs to another user");
	if (make_room(local))
		return true;
	refuse(r, 503, "too_many_connections", "the limit of %zu connections is reached",
	       connection_limit());
	buf_add_str(&r->headers, "Retry-After: 1\r\n");
	return false;
}

static void take_client(int take_fd, bool local)
{
	AUTO(fd) int fd = take_fd;
	AUTO(refusal) struct refusal refusal = { 0 };
	struct in6_addr peer;
	if (!local && !tcp_address(fd, true, &peer))
		return;
	if (!admit(fd, local, &refusal)) {
		connection_log("a connection", refusal.message);
		reply_turn_away(fd, &refusal);
		return;
	}
	struct connection *c = connection_start(TAKE(fd, -1), local ? NULL : &peer);
	LIST_INSERT_HEAD(&server.connections, c, link);
	server.counts[local]++;
	server_owner->on_change();
}

static void listener_on_ready(uv_poll_t *poll, int status, int events);

static void pause_on_end(UNUSED uv_timer_t *timer)
{
	struct listener *l;
	SLIST_FOREACH(l, &server.listeners, link)
	uv_poll_start(&l->poll, UV_READABLE, listener_on_ready);
}

static void listener_on_ready(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	struct listener *l = OWNER(poll, struct listener, poll);
	for (int i = 0; i < ACCEPTS_PER_TURN; i++) {
		int fd = accept4(l->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
		if (fd >= 0) {
			take_client(fd, l->local);
			continue;
		}
		/* Out of descriptors, the socket stays readable, and would spin the loop. */
		if (errno != EAGAIN && errno != ECONNABORTED) {
			connection_log("a connection", strerror(errno));
			uv_poll_stop(poll);
			uv_timer_start(&server.pause, pause_on_end, ACCEPT_PAUSE_MS, 0);
		}
		return;
	}
}

void server_listen(int take_fd)
{
	if (SLIST_EMPTY(&server.listeners))
		uv_timer_init(uv_default_loop(), &server.pause);
	struct in6_addr address;
	struct listener *l = NEW(struct listener);
	*l = (struct listener){ .fd = take_fd, .local = !tcp_address(take_fd, false, &address) };
	if (!l->local) {
		/* Accepted sockets inherit this. */
		setsockopt(l->fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		strv_push(&server.urls, tcp_url(l->fd));
		server.exposed |= !tcp_is_loopback(&address);
	}
	uv_poll_init(uv_default_loop(), &l->poll, l->fd);
	uv_poll_start(&l->poll, UV_READABLE, listener_on_ready);
	SLIST_INSERT_HEAD(&server.listeners, l, link);
}

const struct strv *server_urls(void)
{
	return &server.urls;
}

bool server_is_exposed(void)
{
	return server.exposed;
}

size_t server_connections(void)
{
	return server.counts[false] + server.counts[true];
}

size_t server_clients(void)
{
	size_t count = 0;
	struct connection *c;
	LIST_FOREACH (c, &server.connections, link)
		count += c->served && !c->at_eof && c->phase < PHASE_ENDING;
	return count;
}

static void listener_on_close(uv_handle_t *handle)
{
	free(OWNER(handle, struct listener, poll));
}

void server_stop_listening(void)
{
	for (struct listener *l; (l = SLIST_FIRST(&server.listeners));) {
		SLIST_REMOVE_HEAD(&server.listeners, link);
		uv_close((uv_handle_t *)&l->poll, listener_on_close);
		drop_fd(&l->fd);
	}
}

static bool is_owed_more(const struct connection *c)
{
	return c->phase == PHASE_HANDLING || connection_backlog(c) ||
	       (c->phase == PHASE_READING && (c->message.received || c->in.size)) ||
	       (c->stream && event_stream_is_behind(c->stream));
}

static void close_connections(bool all)
{
	for (struct connection *c = LIST_FIRST(&server.connections), *next; c; c = next) {
		next = LIST_NEXT(c, link);
		if (all || !is_owed_more(c))
			connection_close(c);
	}
}

bool server_close_finished(void)
{
	close_connections(false);
	return LIST_EMPTY(&server.connections);
}

void server_close_all(void)
{
	close_connections(true);
}
