/* Stored requests to the user. A kind is "permission" or "question", and names their events.
 * A request's body holds its id, its sessionID, and the rootID in which it also shows. Functions
 * that return nothing belong inside a transaction. */
#pragma once

#include "common/buf.h"
#include "common/json.h"
#include "daemon/store/page.h"

/* With a response it is settled from the start, and nobody is asked. */
void requests_add(const char *kind, json_object *body, json_object *response);
void requests_settle(const char *kind, json_object *body, json_object *response);
/* Notes that the asker is gone. The request can still be answered. */
void requests_abandon(const char *kind, json_object *body);
void requests_abandon_all(const char *session);
/* Takes the abandoned requests that show in a session off its list of pending ones. */
void requests_shelve(const char *session);
/* The body of a request that is pending and shows in the session; otherwise ERR_NOT_FOUND. */
bool requests_pending(const char *kind, const char *session, const char *id, json_object **out,
		      struct err *e);
/* Bodies with `response` and `abandoned` added. Without `all`: the pending ones, awaited first. */
bool requests_page(const char *kind, const char *session, bool all, const struct page *p,
		   struct buf *out, struct err *e);
