/* The egress proxy: the only way out for one command. Each connection has a thread. */
#include "broker/proxy/proxy.h"

#include "broker/base/landlock.h"
#include "broker/base/setup.h"
#include "broker/base/thread.h"
#include "broker/proxy/request.h"
#include "common/file.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/privilege.h"
#include "proto/channel.h"
#include "proto/wire.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

enum {
	CONNECTIONS_MAX = 256, /* more wait their turn */
	HEAD_MAX = 64 << 10,
	CHUNK_SIZE = 64 << 10,
	NOTES_MAX = 100,
	CONNECT_SECONDS_MAX = 10,
};

static struct strv domains;
static sem_t vacancies;

/* One direction of a connection. */
struct flow {
	int from, to;
};

static void note_once(const char *text)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct strv told;
	pthread_mutex_lock(&lock);
	if (told.count <= NOTES_MAX && !strv_has(&told, text)) {
		AUTO(buf) struct buf bytes = { 0 };
		strv_add(&told, text);
		wire_put_str(&bytes, told.count <= NOTES_MAX
					     ? text
					     : "the sandbox refused still more destinations");
		struct frame f = { .type = BROKER_NOTE, .data = bytes.data, .size = bytes.size };
		if (frame_send(INIT_CHANNEL_FD, &f))
			frame_receive(INIT_CHANNEL_FD, &f, &bytes);
	}
	pthread_mutex_unlock(&lock);
}

static void reply(int client, const char *status, const char *text)
{
	dprintf(client,
		"HTTP/1.1 %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
		"Connection: close\r\n\r\n%s\n",
		status, strlen(text) + 1, text);
	/* Closing with a request's body unread would reset the connection, and lose the reply. */
	char unread[4096];
	shutdown(client, SHUT_WR);
	while (read(client, unread, sizeof(unread)) > 0) {
	}
}

static int dial(const struct addrinfo *a)
{
	AUTO(fd) int fd = socket(a->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct timeval patience = { CONNECT_SECONDS_MAX, 0 }, forever = { 0 };
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience)) < 0 ||
	    connect(fd, a->ai_addr, a->ai_addrlen) < 0 ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &forever, sizeof(forever)) < 0)
		return -1;
	return TAKE(fd, -1);
}

/* The address that is checked is the one that is dialled. A name that is not listed is not even
 * looked up, since a query would carry it out. Returns a socket or -1. */
static int connect_if_allowed(const struct destination *to, struct err *e)
{
	if (!domains_allow(&domains, to)) {
		err_set(e, ERR_DENIED, 0,
			"the sandbox refused a connection to %s, port %u: it is not in "
			"sandbox.allowedDomains",
			to->host, to->port);
		return -1;
	}
	AUTO(mem) char *port = xformat("%u", to->port);
	struct addrinfo *addresses, hints = { .ai_socktype = SOCK_STREAM };
	int status = getaddrinfo(to->host, port, &hints, &addresses), fd = -1;
	if (status) {
		err_set(e, ERR_IO, 0, "cannot resolve %s: %s", to->host, gai_strerror(status));
		return -1;
	}
	bool dialled = false;
	for (const struct addrinfo *a = addresses; a && fd < 0; a = a->ai_next) {
		struct destination address;
		if (domains_allow_address(&domains, a->ai_addr, &address)) {
			dialled = true;
			if ((fd = dial(a)) < 0)
				err_set(e, ERR_IO, errno, "cannot connect to %s", to->host);
		} else if (!dialled) {
			err_set(e, ERR_DENIED, 0,
				"the sandbox refused a connection to %s, port %u: it resolves to "
				"%s, a loopback, private or link-local address that is not in "
				"sandbox.allowedDomains",
				to->host, to->port, address.host);
		}
	}
	freeaddrinfo(addresses);
	return fd;
}

static void *pump(void *data)
{
	const struct flow *f = data;
	char chunk[CHUNK_SIZE];
	ssize_t size;
	setsockopt(f->to, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	while ((size = read(f->from, chunk, sizeof(chunk))) > 0 &&
	       file_write_all(f->to, chunk, size)) {
	}
	/* A failed read means a reset, which ends both directions. Otherwise only this one ends,
	 * because the other side's reply may still be on its way. */
	shutdown(f->to, size < 0 ? SHUT_RDWR : SHUT_WR);
	return NULL;
}

static void relay(int client, int server)
{
	pthread_t outward;
	struct flow out = { client, server }, in = { server, client };
	if (pthread_create(&outward, NULL, pump, &out) != 0)
		return;
	pump(&in);
	pthread_join(outward, NULL);
}

/* Returns the head, which the caller frees, and leaves what followed it in `rest`. */
static char *read_head(int client, struct buf *rest)
{
	const char *end;
	while (!(end = strstr(buf_str(rest), "\r\n\r\n"))) {
		ssize_t size = read(client, buf_reserve(rest, HEAD_MAX), HEAD_MAX - rest->size);
		if (size <= 0)
			return NULL;
		buf_grew(rest, size);
	}
	size_t size = end + strlen("\r\n\r\n") - rest->data;
	char *head = xstrndup(rest->data, size);
	buf_consume(rest, size);
	return head;
}

static void serve(int client)
{
	AUTO(buf) struct buf rest = { 0 };
	AUTO(mem) char *head = read_head(client, &rest);
	AUTO(proxy_request) struct proxy_request r = { 0 };
	if (!head || !proxy_request_parse(head, &r)) {
		reply(client, "400 Bad Request",
		      "the sandbox's proxy takes CONNECT, or a request for a whole http:// URL");
		return;
	}
	struct err e = { .kind = ERR_IO };
	AUTO(fd) int server = connect_if_allowed(&r.to, &e);
	if (server < 0) {
		if (e.kind == ERR_DENIED)
			note_once(e.msg);
		reply(client, e.kind == ERR_DENIED ? "403 Forbidden" : "502 Bad Gateway", e.msg);
		return;
	}
	if (r.tunnel)
		dprintf(client, "HTTP/1.1 200 Connection established\r\n\r\n");
	buf_add(&r.forward, rest.data, rest.size);
	if (file_write_all(server, r.forward.data, r.forward.size))
		relay(client, server);
}

static void *connection_main(void *take_client)
{
	AUTO(mem) int *client = take_client;
	if (*client >= 0)
		serve(*client);
	drop_fd(client);
	sem_post(&vacancies);
	return NULL;
}

static bool get_ready(struct err *e)
{
	AUTO(buf) struct buf storage = { 0 };
	struct frame f;
	if (!frame_receive(INIT_CHANNEL_FD, &f, &storage))
		return fail(e, ERR_INVALID, 0, "only a broker starts a proxy");
	wire_get_strv(&(struct wire){ .at = f.data, .left = f.size }, &domains);
	sem_init(&vacancies, 0, CONNECTIONS_MAX);
	prctl(PR_SET_NAME, "zuno-proxy");
	prctl(PR_SET_DUMPABLE, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return privilege_drop(e) && landlock_restrict(&(struct plan){ 0 }, e);
}

void proxy_main(void)
{
	struct pollfd sources[] = { { .fd = INIT_CONTROL_FD, .events = POLLIN },
				    { .fd = INIT_CHANNEL_FD, .events = POLLRDHUP } };
	struct err e;
	if (!get_ready(&e)) {
		log_line(LOG_ERR, "%s", e.msg);
		_exit(EXIT_FAILURE);
	}
	while (sem_wait(&vacancies) == 0 && poll(sources, COUNT(sources), -1) > 0 &&
	       !sources[1].revents) {
		int *client = NEW(int);
		*client = accept4(INIT_CONTROL_FD, NULL, NULL, SOCK_CLOEXEC);
		if (!thread_start(connection_main, client)) {
			drop_fd(client);
			connection_main(client);
		}
	}
	_exit(EXIT_SUCCESS);
}
