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

enum reply { REPLY_REJECT, REPLY_ONCE, REPLY_ALWAYS };

enum response_source {
	SOURCE_WITHDRAWN,  /* the call was cancelled */
	SOURCE_UNATTENDED, /* the last client that could have answered has left */
	SOURCE_AUTO,	   /* ASK_AUTO */
	SOURCE_STANDING,   /* an earlier "always" */
	SOURCE_CLIENT,
};

/* What settles a request. Zeroed, it rejects. All of it is borrowed, and may be NULL. */
struct response {
	enum reply reply;
	enum response_source source;
	json_object *answers; /* to a question, in place of a reply */
	const char *message;  /* for the model */
	const char *client;
	const char *session; /* in which the client answered, and to which an "always" belongs */
};

/* As the API shows it. The caller owns it. */
json_object *response_json(const struct response *r);
/* False unless name is the API's word for a reply. */
bool reply_from_name(const char *name, enum reply *out);
/* Inside a transaction: stores the response to a request. */
void response_store(const char *kind, json_object *request, const struct response *r);

struct pending {
	const char *kind;
	json_object *body; /* non-NULL while it waits */
	void (*on_response)(struct pending *p, json_object *body, const struct response *r);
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
void pending_deliver(struct pending *p, const struct response *r);
