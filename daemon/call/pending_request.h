/* Requests that a call is waiting on. The stored request outlives its asker; this does not. */
#pragma once

#include "common/id.h"
#include "common/json.h"

#include <sys/queue.h>

/* What becomes of a question for the user. */
enum ask_policy {
	ASK_WAIT,
	ASK_REFUSE,  /* nobody is there */
	ASK_AUTO,    /* ordinary approvals are given; anything else waits */
	ASK_WATCHED, /* approvals wait only while a client follows the session's events */
};

/* Who asks. A subagent's requests also show in `root`, the session that the user is in. */
struct asker {
	struct id session, root;
	enum ask_policy policy;
};

struct pending {
	const char *kind;
	json_object *body; /* non-NULL while it waits */
	void (*on_response)(struct pending *p, json_object *body, json_object *response);
	LIST_ENTRY(pending) link;
};

/* Adds the members that every request has to `about`, and returns it. */
json_object *pending_body(const char *prefix, const struct asker *a, json_object *about);
/* Stores the request and waits. p->kind and p->on_response must be set. */
bool pending_start(struct pending *p, json_object *body, struct err *e);
/* Stops waiting, if it was. The request can still be answered, unless it is withdrawn. */
void pending_leave(struct pending *p, bool withdraw);
/* The first one that `matches`; NULL if none does. */
struct pending *pending_find(bool (*matches)(const struct pending *p, const void *key),
			     const void *key);
/* Ends the wait with a response that has been committed. */
void pending_deliver(struct pending *p, json_object *response);
