/* The rebuildable caches that a confined command may write, privately. */
#pragma once

#include "daemon/config/invocation.h"

/* Where a workspace's private writes are kept. Asking counts as using them. The caller frees the
 * result. */
char *caches_store(const char *workspace);
/* From now on, removes the stores that have gone unused for a month. */
void caches_prune_daily(void);
/* Appends the cache directories that exist on the host. The user's main one is made, empty, if need
 * be. */
void caches_find(const struct invocation *i, struct strv *out);
/* A directory that the host lacks cannot be mounted: points each such tool into the main one. */
void caches_redirect(const struct invocation *i, struct strv *env);
