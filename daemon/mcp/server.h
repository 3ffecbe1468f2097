/* One MCP server: starting it, the handshake, its list of tools, and starting it again. */
#pragma once

#include "common/id.h"
#include "daemon/authority/authority.h"
#include "daemon/mcp/request.h"

#include <uv.h>

enum mcp_state { MCP_STARTING, MCP_CONNECTED, MCP_FAILED };

struct mcp_server {
	char *name;
	json_object *entry; /* as the config's mcp.NAME */
	struct authority *authority;
	enum mcp_state state;
	char *error; /* why it failed */
	json_object
		*tools; /* as catalog.h has them; they outlast a failure, so a call can mend it */
	bool has_resources;
	uint64_t revision; /* changes with any of these */

	/* For pool.c. */
	LIST_ENTRY(mcp_server) link;
	char *key;
	struct id session; /* empty if sessions share it */
	uint64_t used_ms;

	/* For server.c. */
	struct jsonrpc *rpc;
	struct mcp_http *http;
	struct mcp_requests requests;
	struct mcp_request *listing;
	bool has_tools, list_is_stale;
	unsigned listings; /* since it was last used */
	uv_timer_t deadline;
};

/* The server starts at once. It keeps references to entry and a. */
struct mcp_server *mcp_server_start(const char *name, json_object *entry, struct authority *a);
/* Starts it again if it has failed. */
void mcp_server_revive(struct mcp_server *s);
/* Sends q, with the server's time-out, once the server is connected; one that has failed is started
 * again. No callback fires before this returns. */
struct mcp_request *mcp_server_ask(struct mcp_server *s, const struct mcp_query *q);
/* Whether its tools are yet to be known. Only then may a request that asks nothing wait for it. */
bool mcp_server_settling(const struct mcp_server *s);
/* Fails its requests. Its memory lasts until the loop's next turn. */
void mcp_server_close(struct mcp_server *s);

/* The environment that an entry's command would start from. */
void mcp_server_environment(const struct authority *a, json_object *entry, struct strv *env);
