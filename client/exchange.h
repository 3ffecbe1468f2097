/* One API request and its reply, repeated where a daemon that is leaving never acted on it. The
 * blocking calls and those on the loop are both made of this. */
#pragma once

#include "client/api.h"

struct exchange {
	struct api *api;
	struct http *http;
	struct buf request;
	unsigned attempts;
};

/* Connects and sends. `headers` are whole lines. x starts zeroed, and is dropped in any case. */
bool exchange_start(struct exchange *x, struct api *api, const char *method, const char *path,
		    const char *headers, json_object *body, struct err *e);

enum exchange_step {
	EXCHANGE_FAILED,
	EXCHANGE_MORE,
	EXCHANGE_REPEAT, /* call exchange_repeat, which replaces the connection */
	EXCHANGE_DONE,	 /* the reply is whole, and no error */
};

/* Reads once, as http_receive does. */
enum exchange_step exchange_receive(struct exchange *x, struct err *e);
bool exchange_repeat(struct exchange *x, struct err *e);
/* The body of a whole reply, which the caller owns; NULL if it is empty. */
bool exchange_reply(const struct exchange *x, json_object **reply, struct err *e);
/* Fills e from a whole reply that is an error. True if the daemon is making way for another. */
bool exchange_refusal(const struct exchange *x, struct err *e);
/* Keeps the connection for the next exchange, if it can serve one. */
void drop_exchange(struct exchange *x);
