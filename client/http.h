/* One HTTP/1.1 connection from the client's side: a request, its reply, and then the next. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

#include <llhttp.h>

struct http {
	int fd;
	/* The reply so far. The owner may empty `body` as it goes. */
	int status; /* 0 until the head is whole */
	struct buf body;
	bool complete, reusable;
	bool cut_off; /* the daemon hung up before it had the whole request */

	llhttp_t parser;
};

struct http *http_new(int take_fd);
void drop_http(struct http **h);

/* Writes a whole request, blocking until the socket has taken it. */
bool http_send(struct http *h, const struct buf *request, struct err *e);
/* Reads once, which blocks unless the socket is readable. An early end is a failure. */
bool http_receive(struct http *h, struct err *e);
/* Adds to the body of a reply that arrives in another way. Fails once that is too large. */
bool http_add_body(struct http *h, const char *data, size_t size, struct err *e);
