/* Sessions at work: their queue of prompts and the turn that is running. Sessions are named by id,
 * and one that is idle has nothing in memory. */
#pragma once

#include "daemon/authority/authority.h"
#include "daemon/call/pending_request.h"
#include "daemon/store/sessions.h"

enum delivery {
	DELIVER_QUEUE,	 /* a turn of its own */
	DELIVER_STEER,	 /* into the running turn at its next step, or else a turn of its own */
	DELIVER_NOTE,	 /* the same, but it starts no turn */
	DELIVER_COMPACT, /* a turn that only compacts the history; it has no message */
};

struct prompt {
	struct id id;
	enum delivery delivery;
	struct asker asker;
	struct invocation *invocation;
	char *agent, *model;	  /* to switch to; NULL keeps the session's */
	struct authority *parent; /* for a subagent */
	TAILQ_ENTRY(prompt) link;
};

/* Stores a user message for p->asker.session and sees to its turn. The session is at work when this
 * returns. p is copied, and gets its id. *cursor is that of the prompt.queued event. */
bool session_submit(struct prompt *p, json_object *message, int64_t *cursor, struct err *e);
/* Inside a transaction: tells the model something, at its next step or in its next turn. */
void session_note(const char *id, const char *text);
/* Has the running turn, if any, take up the session's stored agent and model. */
void session_reconfigure(const char *id, const char *agent);
/* Ends the running turn, with its subagents and the background commands that it started, and any
 * direct calls. Queued prompts then have their turns. */
void session_interrupt(const char *id);
/* Takes a prompt back, whether it is queued or running. */
void session_withdraw(const char *id, const char *prompt);
/* Ends every turn. While the daemon is draining, no other begins. */
void sessions_stop(void);

/* The model for a stored session, which may be zeroed: the chosen one, else the session's, else the
 * agent's. Borrowed; NULL leaves it to the configuration. */
const char *session_model(const struct stored_session *session, const struct contract *agent,
			  const char *chosen);

/* Whether it has a turn. */
bool session_working(const char *id);
/* How many of its subagents have one. */
size_t session_subagents(const char *id);

struct session_waiter {
	void (*on_idle)(struct session_waiter *w);
	LIST_ENTRY(session_waiter) link;
};

/* False if it is idle already. Otherwise on_idle fires once, unless session_unwait comes first. */
bool session_wait(const char *id, struct session_waiter *w);
void session_unwait(struct session_waiter *w);

/* For the turn: moves steering and notes into the history. True if any. */
bool session_take_steering(const char *id);
