/* One client's connection, which carries one request at a time. Internal to daemon/http. */
#pragma once

#include "daemon/http/message.h"
#include "daemon/http/request.h"

#include <netinet/in.h>
#include <sys/queue.h>
#include <uv.h>

enum phase {
	PHASE_READING,	 /* between requests, or inside one */
	PHASE_REFUSING,	 /* holding back a refusal */
	PHASE_HANDLING,	 /* the route has yet to answer */
	PHASE_STREAMING, /* until one side leaves */
	PHASE_ENDING,	 /* sending what is left */
	PHASE_LINGERING, /* discarding input, so that no reset overtakes our answer */
	PHASE_CLOSED,
};

struct connection {
	struct request request;
	struct message message;
	const struct route *route;
	struct refusal refusal;
	struct strv scratch; /* strings lent to the handler */
	struct event_stream *stream;

	enum phase phase;
	int fd, events; /* fd is -1 once the client has gone */
	uv_poll_t poll;
	uv_timer_t timer;
	uint64_t began_ms; /* when the request's first byte came */
	struct buf in, out;
	size_t sent;
	bool served;	/* a request was admitted, on TCP by its password */
	bool at_eof;	/* the client will send no more */
	bool resuming;	/* its request has waited for a workspace, and is to be run now */
	bool advancing; /* its own callback is running */
	int handles;

	struct in6_addr peer; /* of a TCP client; IPv4 addresses are mapped */
	char name[sizeof("tcp:") + INET6_ADDRSTRLEN];
	LIST_ENTRY(connection) link;
};

static inline struct connection *connection_of(const struct request *r)
{
	return OWNER(r, struct connection, request);
}

/* The bytes of `out` that the client has yet to take. */
static inline size_t connection_backlog(const struct connection *c)
{
	return c->out.size - c->sent;
}

/* peer is NULL for a local client. */
struct connection *connection_start(int take_fd, const struct in6_addr *peer);
/* The whole answer is in `out`: sends it, and goes on to the next request. Calls no handler. */
void connection_answered(struct connection *c);
/* Has dispatch_resume run for a request that was left in PHASE_HANDLING. */
void connection_resume(struct connection *c);
/* Sends what the socket takes of `out`, and the rest later. Calls no handler. */
void connection_send(struct connection *c);
/* Ends it and returns its socket, which the caller owns. */
int connection_detach(struct connection *c);
/* Fires on_gone for a request that is open. c is freed in a later turn of the loop. */
void connection_close(struct connection *c);
/* Logs why a request or connection was turned away, at a bounded rate. */
void connection_log(const char *name, const char *why);
