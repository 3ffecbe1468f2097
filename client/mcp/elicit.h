/* Putting a session's asks to an MCP client, as elicitations. */
#pragma once

#include "client/stdio/relay.h"

/* Zeroed, with relay.server set, it is not watching. */
struct elicitor {
	struct relay relay;
	struct api_request *events;
	struct buf cursor; /* of the latest event seen */
};

/* Follows the session's events from where it last stopped, unless it does so already. */
void elicitor_watch(struct elicitor *l, const char *session);
/* Stops following, and takes back what is being asked. */
void elicitor_rest(struct elicitor *l);
