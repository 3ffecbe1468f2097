/* Carrying the daemon's requests for the user to the peer, and the answers back. */
#pragma once

#include "client/event.h"
#include "client/stdio/server.h"

/* One way of asking. */
struct relay_form {
	const char *kind; /* "permission" or "question" */
	const char *method;
	/* The body of the API's reply for the peer's result, or NULL to reject. */
	json_object *(*read)(json_object *request, json_object *result);
};

struct relay {
	struct server *server;
	LIST_HEAD(, relayed) open;
};

/* If the peer cannot ask, or goes away, the request is rejected. */
void relay_ask(struct relay *r, const struct relay_form *form, json_object *request,
	       json_object *take_params);
/* Rejects a request without asking. */
void relay_decline(struct relay *r, const char *kind, json_object *request);
/* Takes back from the peer what an event shows to be answered elsewhere, or abandoned. */
void relay_follow(struct relay *r, const struct session_event *ev);
/* Takes back all that is open. The relay can be used again. */
void drop_relay(struct relay *r);

/* Whether the value of an `elicitation` capability includes forms. */
bool relay_has_forms(json_object *elicitation);
/* The parameters of `elicitation/create`. *properties, borrowed, is for the form's fields. */
json_object *relay_new_form(const char *message, json_object **properties);
