/* Stored sessions. Functions that return nothing belong inside a transaction. */
#pragma once

#include "common/buf.h"
#include "common/id.h"
#include "common/json.h"
#include "daemon/store/page.h"

/* Kinds: a conversation, a workspace's `zuno exec` calls, those of one `zuno mcp serve`, and a
 * subagent's work. */
#define SESSION_CHAT "chat"
#define SESSION_EXEC "exec"
#define SESSION_MCP "mcp"
#define SESSION_TASK "task"

struct session_fields {
	const char *kind, *directory, *agent;
	const char *model, *title, *parent; /* each may be NULL */
};

/* Zeroed is none. */
struct stored_session {
	struct id id, parent;
	char *kind, *directory, *agent;
	char *model; /* NULL for the agent's */
	bool archived;
	int64_t updated_ms;
	int64_t context_tokens;	   /* the size of its history */
	int64_t spent_tokens;	   /* all that was sent or written, but not what a cache supplied */
	json_object *todos, *goal; /* as their tools wrote them; each may be NULL */
};

bool sessions_create(const struct session_fields *f, struct id *out, struct err *e);
/* An unknown id is ERR_NOT_FOUND. */
bool sessions_get(const char *id, struct stored_session *out, struct err *e);
void drop_stored_session(struct stored_session *s);
/* The session as the API shows it, which the caller owns; NULL if there is none. */
json_object *sessions_show(const char *id);
/* Fails for one that is archived. */
bool session_usable(const struct stored_session *s, struct err *e);
/* The workspace's exec session, made if there is none. */
bool sessions_for_exec(const char *directory, const char *agent, struct id *out, struct err *e);

struct session_filter {
	const char *directory, *kind; /* NULL for any */
	const struct strv *roots;     /* NULL for anywhere */
	bool archived;
};

/* Newest first. */
bool sessions_page(const struct session_filter *f, const struct page *p, struct buf *out,
		   struct err *e);
/* Those that are nobody's child, and that with their children were last used before a time. */
bool sessions_older_than(int64_t time_ms, const struct strv *roots, bool with_archived,
			 struct strv *out, struct err *e);
/* Appends each workspace that has a session. */
bool sessions_directories(struct strv *out, struct err *e);
/* Appends the session and all its descendants. */
bool sessions_family(const char *id, struct strv *out, struct err *e);

/* Each of these emits session.updated. NULL leaves a value as it is. */
void sessions_select(const char *id, const char *agent, const char *model);
void sessions_set_plan(const char *id, json_object *todos, json_object *goal);
void sessions_set_archived(const char *id, bool archived);
/* Does nothing to a session that has a title. */
void sessions_suggest_title(const char *id, const char *title);

/* Marks it as just used. */
void sessions_touch(const char *id);
/* The prompt whose turn is open, or NULL for none. */
void sessions_set_turn(const char *id, const char *prompt);
/* That prompt; an empty id for none. */
struct id sessions_turn(const char *id);
/* Appends those with an open turn or call, an awaited request, or a message in their inbox. */
bool sessions_unfinished(struct strv *out, struct err *e);
/* Adds an assistant message's usage and cost to the totals, the parent's too. `context` is the
 * history's size in tokens. */
void sessions_add_usage(const char *id, json_object *message, int64_t context);
