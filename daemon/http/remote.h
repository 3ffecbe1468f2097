/* What a TCP client is held to: the `server` settings of the daemon's own configuration. */
#pragma once

#include "daemon/config/invocation.h"
#include "daemon/http/message.h"

/* `directory` is where the server started, and `hostname` (or NULL) the name that it listens on. */
bool remote_open(const char *directory, const char *hostname, struct err *e);
/* Takes in a changed configuration, once a turn of the loop. While it is invalid, the last valid
 * one stands. */
void remote_refresh(void);

/* Refuses a Host that is not ours, as a rebound DNS name gives, and another site's Origin. */
bool remote_check_names(int fd, const struct message *m, struct refusal *r);
/* Canonical directories. */
const struct strv *remote_roots(void);
bool remote_is_in_roots(const char *canonical);
/* The daemon's circumstances in a directory under the roots. Of `sent`, which may be NULL, only
 * the directory and sandbox flags that narrow are taken. */
bool remote_invocation(const char *directory, json_object *sent, struct invocation **out,
		       struct err *e);
