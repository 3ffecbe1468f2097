/* A session's history as the model sees it. */
#pragma once

#include "daemon/provider/provider.h"

struct history {
	const char *session;
	int64_t tokens; /* the provider's last count, and an estimate for what came since */
};

/* A history_next_fn over a struct history: everything from the latest summary on. */
bool history_next(void *data, int64_t *cursor, json_object **message, struct err *e);

/* Each of these belongs inside a transaction. */
void history_add_reply(struct history *h, json_object *message);
/* A call's result. `images` may be NULL. Returns an estimate of its tokens. */
int64_t history_add_result(const char *session, json_object *call, const char *status,
			   const char *output, size_t size, json_object *images);
/* Gives a result to each call that was left without one, since providers reject such a history.
 * It finds them only at the history's end, so it comes before any other message is added. */
void history_repair(const char *session);
/* Repairs, and then moves a message from the inbox into the history; with a NULL id, all. */
void history_deliver(const char *session, const char *id);
