/* The circumstances of the client that began a turn or call. Never stored or logged. */
#pragma once

#include "common/dirs.h"
#include "common/json.h"

/* Shared, and not changed once made. */
struct invocation {
	unsigned refs;
	char *directory; /* the workspace, canonical */
	struct strv env;
	struct dirs dirs; /* as env gives them */
	uint32_t umask;
	/* The flags --sandbox, --sandbox-backend and --sandbox-on-unavailable; NULL if not given.
	 */
	char *sandbox_mode, *sandbox_backend, *sandbox_on_unavailable;
	bool backend_answered; /* at a prompt, and so for this client alone: no command inherits it
				*/
	json_object *mcp; /* servers that the client brings, shaped like the key `mcp`; or NULL */
	bool no_mcp;	  /* it sent `false` for those, and wants not even the configured ones */
};

/* `from` is what a local client sent: {env, umask, sandbox?, sandboxBackend?,
 * sandboxOnUnavailable?, mcp?}, and `directory` for use where the argument is NULL. Without `from`,
 * the daemon's own circumstances apply. */
bool invocation_new(const char *directory, json_object *from, struct invocation **out,
		    struct err *e);
struct invocation *invocation_ref(struct invocation *i);
void drop_invocation(struct invocation **i);
