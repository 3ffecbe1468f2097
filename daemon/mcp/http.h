/* MCP's streamable HTTP transport, as a client. */
#pragma once

#include "common/jsonrpc.h"

/* The problem of a call that the server refused unread, as it no longer knows our session. */
#define MCP_SESSION_GONE "it has ended our session"

struct mcp_http;

/* For an entry with `url` and `headers`. Takes the content of *take_env, whose proxy and CA
 * variables apply. The link lasts until the result is closed. NULL on failure. */
struct jsonrpc *mcp_http_open(json_object *entry, struct strv *take_env,
			      const struct jsonrpc_ops *ops, void *data, struct mcp_http **link,
			      struct err *e);
/* Names the agreed protocol version in all further requests. */
void mcp_http_agree(struct mcp_http *link, const char *version);
