/* The MCP servers that run, and which of them a session has.
 *
 * Sessions share a server if it would be started in the same way for each. A server that is
 * confined, or that a client brought, belongs to one session. */
#pragma once

#include "daemon/mcp/server.h"

/* By name: the config's entries, with the invocation's over them. May be NULL if there are
 * none. The caller owns the result. */
json_object *mcp_entries_with_disabled(const struct authority *a);
json_object *mcp_entries(const struct authority *a);
/* The server for one of those entries, started if need be; NULL if it is switched off. It stays
 * valid until the loop's next turn, or while a request to it is open. */
struct mcp_server *mcp_pool_get(struct authority *a, const char *name, json_object *entry);

struct mcp_servers {
	struct mcp_server **items;
	size_t count;
};

/* The servers of every entry, for an agent that could use them. The caller drops *out. */
void mcp_pool_all(struct authority *a, struct mcp_servers *out);
void drop_mcp_servers(struct mcp_servers *all);
/* Starts a new session's servers, so that they are ready by its first prompt. */
void mcp_pool_warm(struct invocation *i, const struct config *c, const char *session,
		   const char *agent);
/* Ends a session's own servers, or with NULL every server. */
void mcp_pool_release(const char *session);
