/* One outgoing HTTP or HTTPS request, on the default loop. Redirects are never followed. */
#pragma once

#include "common/err.h"
#include "common/strv.h"

#include <sys/socket.h>

struct transfer;

struct transfer_request {
	const char *url;
	const char *method;	    /* NULL is GET, or POST with a body */
	const struct strv *headers; /* "Name: value" */
	/* Whose proxy and CA variables apply. Those of the process never do. */
	const struct strv *env;
	/* An IP address to connect to, or to have the proxy tunnel to, in place of the URL's host.
	 */
	const char *address;
	bool direct; /* use no proxy */
	/* For a link that may drop while a person waits. The request gets a connection of its own,
	 * so libcurl never sends it twice, and fails once the peer has been silent for 25 seconds.
	 */
	bool impatient;
	/* Copied. With a size and no body, `read_body` supplies the bytes. */
	const char *body;
	uint64_t body_size;
	int64_t timeout_ms; /* for the whole transfer; 0 for none */
	uint64_t size_max; /* of the decoded answer, beyond which it is ERR_TOO_LARGE; 0 for none */
	bool compressed;   /* offer gzip and its kin */
};

/* All but on_data and on_done are optional. */
struct transfer_ops {
	/* Fills `to` with exactly these bytes of the body. It may be asked for them again. */
	bool (*read_body)(void *data, char *to, size_t size, uint64_t offset, struct err *e);
	/* Asked before each address is connected to, which with a proxy is the proxy's. A transfer
	 * that has this shares no connection. If no address is admitted, e is its error. */
	bool (*admit)(void *data, const struct sockaddr *address, struct err *e);

	/* Those above may fire within transfer_start, and must not call this module. Those below
	 * fire from the loop, and may start and close transfers, their own included. */
	void (*on_headers)(void *data, int status);
	void (*on_data)(void *data, const char *bytes, size_t size);
	/* Last. e is NULL if the answer is whole, whatever its status. It is ERR_IO if trying again
	 * may help, and ERR_CONFIG for a bad address, certificate or proxy. It names no URL. */
	void (*on_done)(void *data, const struct err *e);
};

/* The proxy that env names for the URL's scheme, whatever NO_PROXY says. NULL if there is none,
 * or if the URL's host is on loopback. */
const char *transfer_proxy(const struct strv *env, const char *url);

/* Over a kept-alive connection, the request begins to leave before this returns. Every transfer
 * is ended by transfer_close or transfer_release, after which nothing fires. */
struct transfer *transfer_start(const struct transfer_request *request,
				const struct transfer_ops *ops, void *data);
/* Ends it at once, and never blocks. Accepts NULL. */
void transfer_close(struct transfer *t);
/* The same for an answer that should be about to end: its rest is read and dropped for a moment,
 * so that the connection can serve again. */
void transfer_release(struct transfer *t);

/* From on_headers on. Borrowed until the next call on t; NULL if absent. */
const char *transfer_header(struct transfer *t, const char *name);
/* From on_done on: the absolute URL that a redirect names, borrowed; otherwise NULL. */
const char *transfer_redirect(struct transfer *t);

/* Ends every transfer and kept-alive connection, as the daemon leaves. No owner may go on. */
void transfer_close_all(void);
