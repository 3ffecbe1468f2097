/* The way to a daemon on TCP. Each connection is a socket pair whose far end a thread relays, so a
 * slow network never stops the keyboard, and the HTTP code need not know of TLS. */
#include "client/terminal/remote.h"

#include "common/file.h"
#include "common/mem.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/http.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>

/* Silence for about 25 seconds means that the link is gone. */
enum { CONNECT_SECONDS = 10, IDLE_SECONDS = 10, PROBE_SECONDS = 5, SILENCE_MS = 25000 };
enum { NAP_MS = 20, CHUNK_SIZE = 16 << 10 };

/* Set once, and kept until the process ends, since relays may outlive their api. */
static struct {
	char *host, *name, *port; /* name is host without an IPv6 address's brackets */
	SSL_CTX *tls;
} server;

/* Bytes on their way in one direction. */
struct flow {
	BIO *from, *to;
	char data[CHUNK_SIZE];
	int size, sent;
};

static void drop_bio(BIO **bio)
{
	BIO_free_all(*bio);
}

/* Moves what it can, and adds what it waits for to the two ends' events. False at the end. */
static bool advance(struct flow *f, short *from_events, short *to_events)
{
	for (;;) {
		bool reading = f->sent == f->size;
		BIO *end = reading ? f->from : f->to;
		int size = reading ? BIO_read(end, f->data, sizeof(f->data))
				   : BIO_write(end, f->data + f->sent, f->size - f->sent);
		if (size <= 0) {
			*(reading ? from_events : to_events) |=
				BIO_should_write(end) ? POLLOUT : POLLIN;
			return BIO_should_retry(end);
		}
		f->size = reading ? size : f->size;
		f->sent = reading ? 0 : f->sent + size;
	}
}

static void relay(int near_fd, BIO *far)
{
	AUTO(bio) BIO *near = BIO_new_socket(near_fd, BIO_NOCLOSE);
	struct flow up = { .from = near, .to = far }, down = { .from = far, .to = near };
	BIO_socket_nbio(near_fd, true);
	for (;;) {
		struct pollfd ends[] = { { .fd = near_fd }, { .fd = (int)BIO_get_fd(far, NULL) } };
		if (!advance(&down, &ends[1].events, &ends[0].events) ||
		    !advance(&up, &ends[0].events, &ends[1].events))
			return;
		for (size_t i = 0; i < COUNT(ends); i++)
			ends[i].fd = ends[i].events ? ends[i].fd : -1; /* or a hang-up would spin */
		poll(ends, COUNT(ends), -1);
	}
}

static void watch_for_silence(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){ 1 }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ IDLE_SECONDS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ PROBE_SECONDS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ SILENCE_MS }, sizeof(int));
}

/* The caller drops *far, on failure too. */
static bool connect_far(BIO **far, struct err *e)
{
	SSL *tls = NULL;
	*far = server.tls ? BIO_new_ssl_connect(server.tls) : BIO_new(BIO_s_connect());
	BIO_set_conn_hostname(*far, server.host);
	BIO_set_conn_port(*far, server.port);
	BIO_set_conn_mode(*far, BIO_SOCK_NODELAY);
	if (server.tls && (BIO_get_ssl(*far, &tls) <= 0 || !SSL_set1_host(tls, server.name) ||
			   !SSL_set_tlsext_host_name(tls, server.name)))
		return fail(e, ERR_INVALID, 0, "cannot set up TLS for %s", server.host);
	if (BIO_do_connect_retry(*far, CONNECT_SECONDS, NAP_MS) > 0) {
		watch_for_silence((int)BIO_get_fd(*far, NULL));
		return true;
	}
	unsigned long cause = ERR_get_error();
	long verdict = tls ? SSL_get_verify_result(tls) : X509_V_OK;
	if (verdict != X509_V_OK)
		return fail(e, ERR_DENIED, 0,
			    "the certificate of %s is not trusted: %s. SSL_CERT_FILE can name your "
			    "own authority",
			    server.host, X509_verify_cert_error_string(verdict));
	return fail(e, ERR_IO, 0, "cannot reach %s:%s: %s", server.host, server.port,
		    ERR_SYSTEM_ERROR(cause) ? strerror(ERR_GET_REASON(cause))
					    : ERR_reason_error_string(cause) ?: "no answer");
}

/* Answers as a gateway would, which is how the reason reaches whoever made the request. */
static void refuse(int near, const struct err *e)
{
	AUTO(json) json_object *body = json_object_new_object();
	json_set(body, "error", json_from_err(e));
	AUTO(mem)
	char *reply = xformat("HTTP/1.1 502 Bad Gateway\r\nConnection: close\r\n\r\n%s",
			      json_text(body, NULL));
	file_write_all(near, reply, strlen(reply));
	shutdown(near, SHUT_WR);
	for (char request[CHUNK_SIZE]; read(near, request, sizeof(request)) > 0;)
		continue;
}

static void *serve_connection(void *take_near)
{
	AUTO(fd) int near = *(int *)take_near;
	free(take_near);
	AUTO(bio) BIO *far = NULL;
	struct err e;
	if (connect_far(&far, &e))
		relay(near, far);
	else
		refuse(near, &e);
	return NULL;
}

static int remote_connect(UNUSED const struct api *api, struct err *e)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		err_set(e, ERR_IO, errno, "cannot connect to %s", server.host);
		return -1;
	}
	int *near = NEW(int);
	*near = ends[1];
	pthread_t thread;
	if (pthread_create(&thread, NULL, serve_connection, near) != 0)
		abort(); /* out of memory */
	pthread_detach(thread);
	return ends[0];
}

static bool set_up_tls(struct err *e)
{
	server.tls = SSL_CTX_new(TLS_client_method());
	if (!server.tls || !SSL_CTX_set_default_verify_paths(server.tls))
		return fail(e, ERR_IO, 0, "cannot set up TLS");
	SSL_CTX_set_verify(server.tls, SSL_VERIFY_PEER, NULL);
	SSL_CTX_set_min_proto_version(server.tls, TLS1_2_VERSION);
	return true;
}

static bool read_url(const char *url, struct err *e)
{
	AUTO(mem) char *user = NULL;
	AUTO(mem) char *path = NULL;
	int tls;
	OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL); /* relays may still run then */
	if (!OSSL_HTTP_parse_url(url, &tls, &user, &server.host, &server.port, NULL, &path, NULL,
				 NULL) ||
	    !*server.host || strpbrk(server.host, " \r\n") || !str_eq(path, "/"))
		return fail(e, ERR_INVALID, 0,
			    "--url must be http://HOST:PORT or https://HOST:PORT");
	if (*user)
		return fail(e, ERR_INVALID, 0,
			    "others can read a command line: take the login out of --url, and put "
			    "the password in ZUNO_SERVER_PASSWORD");
	bool bracketed = *server.host == '[';
	server.name = xstrndup(server.host + bracketed, strcspn(server.host + bracketed, "]"));
	return !tls || set_up_tls(e);
}

bool remote_api(const char *url, struct api *out, struct err *e)
{
	const char *password = getenv("ZUNO_SERVER_PASSWORD");
	if (!server.host && !read_url(url, e))
		return false;
	if (!password || !*password)
		return fail(e, ERR_INVALID, 0, "set ZUNO_SERVER_PASSWORD to the server's password");
	AUTO(mem) char *login = xformat("zuno:%s", password);
	AUTO(mem) unsigned char *encoded = xalloc(EVP_ENCODE_LENGTH(strlen(login)));
	EVP_EncodeBlock(encoded, (unsigned char *)login, (int)strlen(login));
	*out = (struct api){ .connect = remote_connect };
	buf_printf(&out->headers, "Host: %s:%s\r\nAuthorization: Basic %s\r\n", server.host,
		   server.port, encoded);
	return true;
}
