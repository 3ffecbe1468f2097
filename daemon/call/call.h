/* The one way in: the steps that every tool call takes, whoever asks for it. */
#pragma once

#include "daemon/call/tool.h"

struct call_request {
	const char *id; /* NULL for a new one */
	const char *name;
	const struct tool *tool; /* NULL for the table's tool of that name */
	json_object *input;
	const char *problem; /* why the input is unusable, if that is known already */
	void *attachment;

	struct asker asker;
	struct invocation *invocation;
	const char *agent;  /* NULL for whichever the session has when the call starts to run */
	const char *origin; /* for the audit trail: "model", "exec", or an API client */
	bool withdraw_asks; /* on cancellation, since no model could use a late reply */
	bool in_turn;	    /* so that what it changes can be undone with the turn */
};

/* All but on_done are optional. */
struct call_ops {
	/* The call waits on this permission request, or no longer does. */
	void (*on_ask)(void *data, json_object *request, bool waiting);
	/* Inside the transaction that stores the result, for what must be stored with it. */
	void (*on_result)(void *data, struct call *c);
	/* Once, and last; the call is freed on return. */
	void (*on_done)(void *data, struct call *c);
};

struct call *call_new(const struct call_request *r, const struct call_ops *ops, void *data);
/* Callbacks may fire before this returns. */
void call_start(struct call *c);
/* Ends a started call as soon as can be; on_done still fires, perhaps before this returns. */
void call_cancel(struct call *c);
/* The result as the API shows it: {callID, status, output} and the details. The caller owns it. */
json_object *call_result(const struct call *c);
const char *call_status_name(enum call_status status);

/* For one session, or for all with NULL. */
bool calls_open(const char *session);
void calls_cancel(const char *session);
