/* What a turn knows of its MCP servers, which come and go while it runs. */
#pragma once

#include "daemon/authority/authority.h"

/* Zeroed is the start of a turn. */
struct mcp_watch {
	bool begun;
	uint64_t revision;
	struct strv warned;
};

/* Starts the servers, without waiting, and warns the user once of each that has failed. True if
 * they have changed since the last look, so that the model must be told anew. */
bool mcp_watch_look(struct mcp_watch *w, struct authority *a, const char *session);
void drop_mcp_watch(struct mcp_watch *w);
/* For the system prompt: the servers whose tools the model does not have yet. */
void mcp_watch_add_notice(struct authority *a, struct buf *out);
