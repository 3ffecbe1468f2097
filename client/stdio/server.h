/* A JSON-RPC server on standard input and output, in front of the daemon's API. */
#pragma once

#include "client/api.h"
#include "client/args.h"
#include "common/jsonrpc.h"

#include <sys/queue.h>
#include <uv.h>

struct server;
struct task;

/* A row has one of the two functions. */
struct method {
	const char *name;
	/* Answers, now or later, and returns true; or returns false, to have e sent as the answer.
	 */
	bool (*answer)(struct server *s, json_object *id, json_object *params, struct err *e);
	void (*hear)(struct server *s, json_object *params);
	bool early; /* served before `initialize` */
};

struct protocol {
	const struct method *methods; /* ends with a zeroed row */
	/* The notification that takes a request back, which names it in `requestId`. */
	const char *cancellation;
	void (*cancel)(struct task *t);
};

/* A request that is answered later. */
struct task {
	struct server *server;
	json_object *id;
	struct api_request *request; /* what it waits for, or NULL */
	void (*release)(struct task *t);
	LIST_ENTRY(task) link;
};

/* Starts zeroed. */
struct server {
	const struct args *args;
	struct api api;
	struct jsonrpc *rpc;
	json_object *greeting; /* the parameters of `initialize`, once that has succeeded */
	LIST_HEAD(, task) tasks;

	const struct protocol *protocol;
	uv_timer_t leaving;
	bool input_ended;
	char *problem;
};

/* Serves until the input ends or a signal comes, and ends the tasks that are left. */
bool server_run(struct server *s, const struct args *a, const struct protocol *p, struct err *e);
void drop_server(struct server *s);
/* Our name and version, for the answer to `initialize`. The caller owns the result. */
json_object *server_identity(void);
/* Answers a request, with {} for NULL, and returns true. */
bool server_reply(struct server *s, json_object *id, json_object *take_result);
/* Answers it with an error. */
void server_fail(struct server *s, json_object *id, const struct err *e);
/* While set, sending waits for the peer to read, so that any amount can be sent in one go. */
void server_set_blocking(bool blocking);

void task_begin(struct task *t, struct server *s, json_object *id, void (*release)(struct task *));
/* Leaves its request, which stops the work, and calls `release` to free it. Sends no answer. */
void task_end(struct task *t);
