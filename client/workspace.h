/* Finding the sessions of the workspace that a command line names. */
#pragma once

#include "client/api.h"
#include "client/args.h"

/* Appends the query for this workspace's sessions to a path. */
bool workspace_add_query(const struct args *a, struct buf *path, struct err *e);
/* The session that --session names, or else this workspace's latest of a kind (NULL for any). None
 * is ERR_NOT_FOUND. The caller frees *id. */
bool workspace_session(struct api *api, const struct args *a, const char *kind, char **id,
		       struct err *e);
