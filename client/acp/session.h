/* The sessions that an editor has open, and the updates that it is sent. */
#pragma once

#include "client/stdio/server.h"

struct session {
	struct server *server;
	char *id;
	char *directory;   /* as the editor spells it */
	json_object *body; /* {invocation, model?}, for every request to the daemon */
	/* What the editor has been told. */
	char *agent, *title;
	struct strv warnings;
	LIST_ENTRY(session) link;
};

/* The server of `zuno acp`. */
struct acp {
	struct server server;
	LIST_HEAD(, session) sessions;
};

/* From the `cwd` and `mcpServers` of a request. It has no id yet. */
bool session_new(struct server *s, json_object *params, struct session **out, struct err *e);
void drop_session(struct session **session);
/* Gives it the id and agent of the daemon's session, after which session_find finds it. */
void session_adopt(struct session *s, json_object *shown);
/* The open session that `sessionId` names. */
bool session_find(struct server *s, json_object *params, struct session **out, struct err *e);

/* A member of the editor's capabilities, or NULL. */
json_object *session_capability(const struct session *s, const char *name);
void session_update(struct session *s, const char *kind, json_object *take_update);
/* The same for the kinds of update that are a chunk of a message. */
void session_say(struct session *s, const char *kind, json_object *take_block);
/* Tells the editor of a new agent or title in `shown`. */
void session_changed(struct session *s, json_object *shown);
void session_show_plan(struct session *s, json_object *todos);
/* Each warning is shown once. */
void session_warn(struct session *s, const char *message);
