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

/* All but on_done are optional. None fires inside call_start or call_cancel. */
struct call_ops {
	/* The call waits on this permission request, or no longer does. */
	void (*on_ask)(void *data, json_object *request, bool waiting);
	/* Inside the transaction that stores the result, for what must be stored with it. */
	void (*on_result)(void *data, struct call *c);
	/* Once, and last; the call must not be used afterwards. */
	void (*on_done)(void *data, struct call *c);
};

/* Takes the first step once the loop runs again. */
struct call *call_start(const struct call_request *r, const struct call_ops *ops, void *data);
/* Has the call end as soon as it can; on_done still fires. Safe at any time before that. */
void call_cancel(struct call *c);
/* The result as the API shows it: {callID, status, output} and the details. The caller owns it. */
json_object *call_result(const struct call *c);

/* For one session, or for all with NULL. */
bool calls_open(const char *session);
void calls_cancel(const char *session);
