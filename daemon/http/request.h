/* What a route's handler sees of HTTP. Every route is a row of the table in routes.c. */
#pragma once

#include "daemon/config/invocation.h"
#include "daemon/store/sessions.h"

/* Lives until it is answered or its on_gone returns; with no on_gone, it outlasts its client. */
struct request {
	bool local;	    /* came over the Unix socket, from our own user */
	const char *client; /* who is asking, for the audit trail; holds no secret */
	json_object *body;  /* always an object; empty if there was none */
	/* The path's {id} segments, in order. A first one under /api/session/ is a session that
	 * exists and that this client may use, and `session` is that session.
	 */
	const char *ids[2];
	struct stored_session session;

	/* For a handler whose work should end with its client: fires if that leaves before the
	 * answer, or leaves a stream. Other handlers can simply answer later. */
	void (*on_gone)(void *data);
	void *data;
};

/* Answers r, now or later, and returns true; or returns false, to have e sent as the answer. */
typedef bool route_fn(struct request *r, struct err *e);

/* A decoded query parameter, or a header; NULL if absent. */
const char *request_query(struct request *r, const char *name);
const char *request_header(const struct request *r, const char *name);
/* The circumstances for work in `directory`: the body's `invocation` for a local client that sent
 * one, and otherwise the daemon's own. A TCP client is held to server.roots, and can only narrow.
 * A NULL directory means the one that the invocation names. */
bool request_invocation(struct request *r, const char *directory, struct invocation **out,
			struct err *e);
/* The directories that this client may work under; NULL for anywhere. */
const struct strv *request_roots(const struct request *r);

/* Each of these answers r, and returns true. */
/* {"data": take_data}. */
bool request_reply(struct request *r, json_object *take_data);
/* A whole JSON body that is text already. */
bool request_reply_text(struct request *r, const char *json, size_t size);
/* Any other body. `headers` is whole lines, or "". */
bool request_reply_file(struct request *r, const char *type, const char *headers, const char *body,
			size_t size);
/* 204. */
bool request_reply_empty(struct request *r);
bool request_fail(struct request *r, const struct err *e);
/* An event stream of one session or (NULL) all, from after a cursor, until the client leaves. */
bool request_stream_events(struct request *r, const char *session, int64_t after);
/* Gives that stream a preview from before it began. May find that the client has left. */
void request_add_preview(struct request *r, const char *session, const char *text);
/* 101, for the protocol that the request named. Returns the socket, which the caller owns, or -1
 * after answering with an error. */
int request_upgrade(struct request *r, const char *protocol);
