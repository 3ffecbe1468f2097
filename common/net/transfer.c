/* One outgoing HTTP or HTTPS request.
 *
 * libcurl forbids most calls from within its callbacks, so these only take notes, and owners hear
 * of them once libcurl has returned. */
#include "common/net/transfer.h"

#include "common/address.h"
#include "common/buf.h"
#include "common/mem.h"
#include "common/net/curl_loop.h"
#include "common/net/url.h"
#include "common/path.h"

#include <netinet/tcp.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <uv.h>

enum {
	CONNECT_TIMEOUT_MS = 30000,
	IMPATIENT_CONNECT_MS = 10000,
	IMPATIENT_PROBE_SECONDS = 5,
	IMPATIENT_SILENCE_MS = 25000,
	LINGER_MS = 1000,
	LINGER_SIZE_MAX = 64 * 1024,
	UPLOAD_BUFFER_SIZE = 512 * 1024,
};

struct transfer {
	uv_timer_t linger;
	LIST_ENTRY(transfer) link;
	CURL *easy; /* NULL once closed */
	struct curl_slist *headers, *route;
	const struct transfer_ops *ops; /* NULL once released or closed */
	void *data;
	uint64_t body_size, body_at, size, size_max;

	/* What the owner has yet to hear. */
	int status;
	struct buf received;
	bool ended;

	bool answered, admitted, done;
	CURLcode result;
	struct err error; /* set by a callback that stopped the transfer */
	char detail[CURL_ERROR_SIZE];
};

static LIST_HEAD(, transfer) transfers;
static CURLM *multi;

static size_t on_header(char *line, size_t unit UNUSED, size_t size, void *data)
{
	struct transfer *t = data;
	long status = 0;
	if (t->answered || (line[0] != '\r' && line[0] != '\n'))
		return size;
	curl_easy_getinfo(t->easy, CURLINFO_RESPONSE_CODE, &status);
	t->answered = status >= 200;
	t->status = t->answered ? (int)status : 0;
	return size;
}

static size_t on_write(char *bytes, size_t unit UNUSED, size_t size, void *data)
{
	struct transfer *t = data;
	size_t fits = MIN(size, t->size_max - t->size);
	t->size += fits;
	if (t->ops)
		buf_add(&t->received, bytes, fits);
	if (fits < size)
		err_set(&t->error, ERR_TOO_LARGE, 0, "the answer is larger than %ju bytes",
			(uintmax_t)t->size_max);
	return fits;
}

static size_t on_read(char *to, size_t unit, size_t count, void *data)
{
	struct transfer *t = data;
	size_t size = MIN(unit * count, t->body_size - t->body_at);
	if (!t->ops || !t->ops->read_body(t->data, to, size, t->body_at, &t->error))
		return CURL_READFUNC_ABORT;
	t->body_at += size;
	return size;
}

/* A kept-alive connection turned out to be dead, and the request starts over. */
static int on_seek(void *data, curl_off_t offset, int origin UNUSED)
{
	((struct transfer *)data)->body_at = offset;
	return CURL_SEEKFUNC_OK;
}

static curl_socket_t on_open(void *data, curlsocktype purpose UNUSED, struct curl_sockaddr *to)
{
	struct transfer *t = data;
	struct err refusal = { 0 };
	if (!t->ops)
		return CURL_SOCKET_BAD;
	if (t->ops->admit && !t->ops->admit(t->data, &to->addr, &refusal)) {
		if (!t->admitted)
			t->error = refusal;
		return CURL_SOCKET_BAD;
	}
	t->admitted = true;
	t->error.kind = 0;
	return socket(to->family, to->socktype | SOCK_CLOEXEC, to->protocol);
}

static const struct err *outcome(struct transfer *t)
{
	const char *detail = t->detail[0] ? t->detail : curl_easy_strerror(t->result);
	if (t->result == CURLE_OK)
		return NULL;
	if (t->error.kind)
		return &t->error;
	/* libcurl's words for a proxy that it cannot use quote the password. */
	if (t->result == CURLE_COULDNT_RESOLVE_PROXY || strstr(detail, "Unsupported proxy"))
		err_set(&t->error, ERR_CONFIG, 0,
			"cannot find the proxy; check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY");
	else if (t->result == CURLE_PEER_FAILED_VERIFICATION ||
		 t->result == CURLE_SSL_CACERT_BADFILE)
		err_set(&t->error, ERR_CONFIG, 0,
			"%s (SSL_CERT_FILE names the certificate authorities to trust)", detail);
	else if (t->result == CURLE_UNSUPPORTED_PROTOCOL || t->result == CURLE_URL_MALFORMAT)
		err_set(&t->error, ERR_CONFIG, 0, "%s", detail);
	else
		err_set(&t->error, ERR_IO, 0, "%s", detail);
	return &t->error;
}

/* Each callback may close t, whose memory lasts until the loop's next turn. */
static void report(struct transfer *t)
{
	int status = TAKE(t->status, 0);
	bool ended = TAKE(t->ended, false);
	if (status && t->ops && t->ops->on_headers)
		t->ops->on_headers(t->data, status);
	if (t->received.size && t->ops)
		t->ops->on_data(t->data, t->received.data, t->received.size);
	buf_cut(&t->received, 0);
	if (ended && t->ops)
		t->ops->on_done(t->data, outcome(t));
	else if (ended)
		transfer_close(t);
}

static void on_worked(void)
{
	int left;
	for (CURLMsg *note; (note = curl_multi_info_read(multi, &left));) {
		struct transfer *t;
		curl_easy_getinfo(note->easy_handle, CURLINFO_PRIVATE, (char **)&t);
		t->result = note->data.result;
		t->ended = t->done = true;
	}
	struct transfer *t;
	LIST_FOREACH (t, &transfers, link)
		report(t);
}

static const char *either(const struct strv *env, const char *name, const char *other)
{
	return env_get(env, name) ?: env_get(env, other);
}

static enum loopback loopback_of(const char *url)
{
	AUTO(url) CURLU *parsed = curl_url();
	curl_url_set(parsed, CURLUPART_URL, url, CURLU_GUESS_SCHEME);
	AUTO(mem) char *host = url_part(parsed, CURLUPART_HOST);
	return address_loopback(host);
}

const char *transfer_proxy(const struct strv *env, const char *url)
{
	const char *proxy = strncasecmp(url, "https:", 6) == 0
				    ? either(env, "https_proxy", "HTTPS_PROXY")
				    : either(env, "http_proxy", "HTTP_PROXY");
	proxy = proxy ?: either(env, "all_proxy", "ALL_PROXY");
	/* A proxy would reach its own loopback, and would be shown keys meant for this machine. */
	return proxy && loopback_of(url) == LOOPBACK_NOT ? proxy : NULL;
}

/* libcurl reads the process's own variables unless each option is set, if only to "". */
static void use_route(struct transfer *t, const struct transfer_request *r)
{
	const char *proxy = r->direct ? NULL : transfer_proxy(r->env, r->url);
	curl_easy_setopt(t->easy, CURLOPT_PROXY, proxy ?: "");
	curl_easy_setopt(t->easy, CURLOPT_NOPROXY, either(r->env, "no_proxy", "NO_PROXY") ?: "");
	curl_easy_setopt(t->easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
	/* libcurl looks up no `localhost`, while a name server could lead its kin elsewhere. */
	const char *address = r->address
				      ?: loopback_of(r->url) == LOOPBACK_NAME ? "localhost"
									      : NULL;
	if (!address)
		return;
	AUTO(mem) char *route = xformat(strchr(address, ':') ? "::[%s]:" : "::%s:", address);
	t->route = curl_slist_append(NULL, route);
	if (!t->route)
		abort();
	curl_easy_setopt(t->easy, CURLOPT_CONNECT_TO, t->route);
}

static void use_authorities(CURL *easy, const struct strv *env)
{
	const char *named = either(env, "SSL_CERT_FILE", "CURL_CA_BUNDLE"), *bundle = NULL;
	AUTO(mem) char *file = named ? path_join(env_get(env, "PWD") ?: ".", named) : NULL;
	const char *directory = env_get(env, "SSL_CERT_DIR");
	curl_easy_getinfo(easy, CURLINFO_CAINFO, &bundle);
	if (file) {
		curl_easy_setopt(easy, CURLOPT_CAINFO, file);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, file);
	}
	/* libcurl keeps a parsed bundle for later connections only if no directory is set too. */
	if (directory || file || bundle) {
		curl_easy_setopt(easy, CURLOPT_CAPATH, directory);
		curl_easy_setopt(easy, CURLOPT_PROXY_CAPATH, directory);
	}
}

static void use_request(struct transfer *t, const struct transfer_request *r)
{
	curl_easy_setopt(t->easy, CURLOPT_URL, r->url);
	curl_easy_setopt(t->easy, CURLOPT_CUSTOMREQUEST, r->method);
	curl_easy_setopt(t->easy, CURLOPT_USERAGENT, "zuno/" ZUNO_VERSION);
	curl_easy_setopt(t->easy, CURLOPT_ACCEPT_ENCODING, r->compressed ? "" : NULL);
	t->headers = curl_slist_append(NULL, "Expect:");
	if (r->headers)
		STRV_EACH (header, r->headers)
			t->headers = curl_slist_append(t->headers, header);
	curl_easy_setopt(t->easy, CURLOPT_HTTPHEADER, t->headers);
	if (!r->body && !r->body_size)
		return;
	curl_easy_setopt(t->easy, CURLOPT_POST, 1L);
	curl_easy_setopt(t->easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)r->body_size);
	if (r->body) {
		curl_easy_setopt(t->easy, CURLOPT_COPYPOSTFIELDS, r->body);
		return;
	}
	/* One bufferful leaves before transfer_start returns; each further one waits for the loop.
	 * A buffer larger than the body would be mapped and unmapped for every request. */
	curl_easy_setopt(t->easy, CURLOPT_UPLOAD_BUFFERSIZE,
			 (long)MIN(r->body_size, UPLOAD_BUFFER_SIZE));
	curl_easy_setopt(t->easy, CURLOPT_READFUNCTION, on_read);
	curl_easy_setopt(t->easy, CURLOPT_READDATA, t);
	curl_easy_setopt(t->easy, CURLOPT_SEEKFUNCTION, on_seek);
	curl_easy_setopt(t->easy, CURLOPT_SEEKDATA, t);
}

static int limit_silence(UNUSED void *data, curl_socket_t fd, UNUSED curlsocktype purpose)
{
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){ IMPATIENT_PROBE_SECONDS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_KEEPINTVL, &(int){ IMPATIENT_PROBE_SECONDS }, sizeof(int));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){ IMPATIENT_SILENCE_MS }, sizeof(int));
	return CURL_SOCKOPT_OK;
}

static void use_connection(struct transfer *t, const struct transfer_request *r)
{
	long alone = t->ops->admit || r->impatient;
	if (r->impatient)
		curl_easy_setopt(t->easy, CURLOPT_SOCKOPTFUNCTION, limit_silence);
	curl_easy_setopt(t->easy, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(t->easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(t->easy, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(t->easy, CURLOPT_NOSIGNAL, 1L);
	/* Otherwise ending a transfer waits for the thread that looks its host up. */
	curl_easy_setopt(t->easy, CURLOPT_QUICK_EXIT, 1L);
	curl_easy_setopt(t->easy, CURLOPT_CONNECTTIMEOUT_MS,
			 (long)(r->impatient ? IMPATIENT_CONNECT_MS : CONNECT_TIMEOUT_MS));
	curl_easy_setopt(t->easy, CURLOPT_TIMEOUT_MS, (long)r->timeout_ms);
	curl_easy_setopt(t->easy, CURLOPT_FRESH_CONNECT, alone);
	curl_easy_setopt(t->easy, CURLOPT_FORBID_REUSE, alone);
	curl_easy_setopt(t->easy, CURLOPT_OPENSOCKETFUNCTION, on_open);
	curl_easy_setopt(t->easy, CURLOPT_OPENSOCKETDATA, t);
}

struct transfer *transfer_start(const struct transfer_request *request,
				const struct transfer_ops *ops, void *data)
{
	multi = curl_loop_open(on_worked);
	struct transfer *t = NEW(struct transfer);
	t->easy = curl_easy_init();
	if (!t->easy)
		abort();
	t->ops = ops;
	t->data = data;
	t->body_size = request->body_size;
	t->size_max = request->size_max ?: UINT64_MAX;
	uv_timer_init(uv_default_loop(), &t->linger);
	t->linger.data = t;
	LIST_INSERT_HEAD(&transfers, t, link);

	curl_easy_setopt(t->easy, CURLOPT_PRIVATE, t);
	curl_easy_setopt(t->easy, CURLOPT_ERRORBUFFER, t->detail);
	curl_easy_setopt(t->easy, CURLOPT_HEADERFUNCTION, on_header);
	curl_easy_setopt(t->easy, CURLOPT_HEADERDATA, t);
	curl_easy_setopt(t->easy, CURLOPT_WRITEFUNCTION, on_write);
	curl_easy_setopt(t->easy, CURLOPT_WRITEDATA, t);
	use_request(t, request);
	use_connection(t, request);
	use_route(t, request);
	use_authorities(t->easy, request->env);
	curl_multi_add_handle(multi, t->easy);
	curl_loop_kick();
	return t;
}

static void on_close(uv_handle_t *linger)
{
	struct transfer *t = linger->data;
	LIST_REMOVE(t, link);
	drop_buf(&t->received);
	free(t);
}

void transfer_close(struct transfer *t)
{
	if (!t || !t->easy)
		return;
	t->ops = NULL;
	curl_multi_remove_handle(multi, t->easy);
	curl_easy_cleanup(TAKE(t->easy, NULL));
	curl_slist_free_all(t->headers);
	curl_slist_free_all(t->route);
	uv_close((uv_handle_t *)&t->linger, on_close);
}

static void on_lingered(uv_timer_t *linger)
{
	transfer_close(linger->data);
}

void transfer_release(struct transfer *t)
{
	if (!t || t->done || !t->answered) {
		transfer_close(t);
		return;
	}
	t->ops = NULL;
	t->size_max = t->size + LINGER_SIZE_MAX;
	uv_timer_start(&t->linger, on_lingered, LINGER_MS, 0);
}

const char *transfer_header(struct transfer *t, const char *name)
{
	struct curl_header *header;
	CURLHcode code = curl_easy_header(t->easy, name, 0, CURLH_HEADER, -1, &header);
	return code == CURLHE_OK ? header->value : NULL;
}

const char *transfer_redirect(struct transfer *t)
{
	const char *url = NULL;
	curl_easy_getinfo(t->easy, CURLINFO_REDIRECT_URL, &url);
	return url;
}

void transfer_close_all(void)
{
	struct transfer *t;
	LIST_FOREACH (t, &transfers, link)
		transfer_close(t);
	curl_loop_close();
	multi = NULL;
}
