/* One request to an MCP server: its pages, progress, time-out and cancellation. */
#pragma once

#include "common/jsonrpc.h"

#include <sys/queue.h>

struct mcp_request;

/* The requests to one server, which outlast any one connection to it. */
struct mcp_requests {
	LIST_HEAD(, mcp_request) open;
	/* One has its answer, which waits for mcp_request_deliver or mcp_requests_advance. */
	void (*on_answered)(struct mcp_requests *all, struct mcp_request *r);
	/* One was refused unread, and waits to be sent on a new connection. */
	void (*on_session_gone)(struct mcp_requests *all);
};

struct mcp_query {
	const char *method;  /* NULL asks nothing, and so only waits */
	json_object *params; /* may be NULL; a reference is kept */
	/* For a paged list: the member that holds its items. The result is then an array of all. */
	const char *items;
	uint64_t timeout_ms;
	void (*on_progress)(void *data, json_object *params); /* optional */
	/* Once, unless the request is cancelled first. problem is NULL on success. */
	void (*on_done)(void *data, json_object *result, const char *problem);
	void *data;
};

/* The request waits until it is sent. */
struct mcp_request *mcp_request_new(struct mcp_requests *all, const struct mcp_query *q);
void mcp_request_send(struct mcp_request *r, struct jsonrpc *rpc);
void mcp_request_deliver(struct mcp_request *r);
/* Tells the server, if it has the request. No callback follows. Accepts NULL. */
void mcp_request_cancel(struct mcp_request *r);

/* Sends those that wait, and delivers the results that have come. */
void mcp_requests_advance(struct mcp_requests *all, struct jsonrpc *rpc);
/* For when the connection has been closed: fails those under way and, if asked, those that wait. */
void mcp_requests_fail(struct mcp_requests *all, bool waiting_too, const char *problem);
/* Takes the parameters of a progress notification. */
void mcp_requests_progress(struct mcp_requests *all, json_object *params);
