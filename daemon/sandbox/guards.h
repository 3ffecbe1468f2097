/* The protected paths that only a look through the writable roots can find: the data of live
 * servers (live_servers.h), and what other agents and editors run (autorun.h). */
#pragma once

#include "daemon/sandbox/policy.h"

/* Completes a policy whose writable roots are final. Blocks, and is safe on any thread. */
void guards_add(struct resolved_policy *r);
/* Why a path under the writable root of length `root_size` is guarded, as a clause that lasts as
 * long as r does; NULL if it is not. Touches nothing that changes. */
const char *guards_reason(const struct resolved_policy *r, const char *path, size_t root_size);
/* Whether a file that is missing would be held as soon as a command made it. False if a version of
 * it is held already, since that leaves things as they are. Blocks briefly. */
bool guards_would_hold(const struct resolved_policy *r, const char *path);
/* A sentence on the first live server's data, for a failure that names no path; NULL if there is
 * none. The caller frees it. */
char *guards_describe_server(const struct resolved_policy *r);
