/* The running language servers. Each is confined as a helper that writes nothing, is started when
 * first needed, ends when idle, and serves one user at a time. */
#pragma once

#include "daemon/config/programs.h"
#include "daemon/lsp/documents.h"
#include "daemon/lsp/snapshot.h"

#include <uv.h>

struct lsp_user {
	TAILQ_ENTRY(lsp_user) link;
	struct lsp_server *server;
	/* Something that the user may be waiting for has happened. It must not call back here. */
	void (*on_news)(struct lsp_user *u);
};

struct lsp_server {
	char *problem;		   /* why it is gone; while NULL, rpc is there */
	struct jsonrpc *rpc;	   /* for the user whose turn it is, as are the next four */
	json_object *capabilities; /* the server's */
	struct documents documents;
	struct snapshot snapshot;
	struct strv working; /* the tokens of work in progress, such as indexing */

	/* The rest is for server.c alone. */
	TAILQ_ENTRY(lsp_server) link;
	TAILQ_HEAD(, lsp_user) users;
	char *identity, *session, *workspace;
	json_object *settings;
	uv_timer_t idle;
};

/* Queues u for the server that this entry and authority call for, which is started if need be.
 * u->server lasts until lsp_leave, even if it dies. */
bool lsp_join(struct lsp_user *u, struct authority *a, const struct program *p, struct err *e);
/* Whether the server is alive and initialized, and those before u have left. */
bool lsp_has_turn(const struct lsp_user *u);
void lsp_leave(struct lsp_user *u);

/* Ends a server. The next to join gets a new one. */
void lsp_server_stop(struct lsp_server *s, const char *why);
/* Ends those of a session that is archived or deleted. */
void lsp_forget(const char *session);

/* How long a server may take to start, or to answer a call of the tool. */
uint64_t lsp_timeout_ms(const struct program *p);
