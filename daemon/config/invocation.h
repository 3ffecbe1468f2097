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
	char *limits;	      /* as common/rlimits.h spells them; NULL for the daemon's own */
	char *limits_warning; /* NULL unless commands get less than those */
	/* The flags --sandbox, --sandbox-backend and --sandbox-on-unavailable; NULL if not given.
	 */
	char *sandbox_mode, *sandbox_backend, *sandbox_on_unavailable;
	bool backend_answered; /* at a prompt, and so for this client alone: no command inherits it
				*/
	json_object *mcp; /* servers that the client brings, shaped like the key `mcp`; or NULL */
	bool no_mcp;	  /* it sent `false` for those, and wants not even the configured ones */
};

/* `from` is what a local client sent: {env, umask, limits?, sandbox?, sandboxBackend?,
 * sandboxOnUnavailable?, mcp?}, and `directory` for use where the argument is NULL. Without `from`,
 * the daemon's own circumstances apply. */
bool invocation_new(const char *directory, json_object *from, struct invocation **out,
		    struct err *e);
/* Appends what the client should hear about the daemon as its work begins. */
void invocation_warnings(const struct invocation *i, struct strv *out);
struct invocation *invocation_ref(struct invocation *i);
void drop_invocation(struct invocation **i);
