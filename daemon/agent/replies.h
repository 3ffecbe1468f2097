/* A user's reply to a stored request. */
#pragma once

#include "common/json.h"

/* Settles a request that is pending in the session; otherwise ERR_NOT_FOUND. The response goes to
 * the call that waits for it, or, if that is gone, to the inbox. Once this returns it is final.
 * `body` is what the client sent, and a malformed one changes nothing. */
bool reply_to_permission(const char *session, const char *id, json_object *body, const char *client,
			 struct err *e);
bool reply_to_question(const char *session, const char *id, json_object *body, const char *client,
		       struct err *e);
