/* A long-lived child of the broker that speaks JSON-RPC over its stdin and stdout. It does not
 * keep the daemon from leaving, and dies with it. */
#pragma once

#include "common/jsonrpc.h"
#include "daemon/process/launch.h"

/* Starts a program that configuration names; l->stdio is ignored. Calls may be made at once. When
 * the child dies, or could not be run, open calls and on_end are told how, with the end of its
 * stderr. jsonrpc_close closes its input, and soon after ends it by force.
 * NULL on failure, and then no callback fires. */
struct jsonrpc *rpc_child_start(struct authority *a, const struct launch *l, enum framing framing,
				const struct jsonrpc_ops *ops, void *data, struct err *e);
