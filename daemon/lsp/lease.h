/* One call's sole use of a language server: waiting for its turn, bringing the server up to date
 * with the disk, and asking it things, all within one time limit. */
#pragma once

#include "daemon/lsp/server.h"

struct lease;

/* Both come from the loop, and may close the lease. */
struct lease_ops {
	/* When the server is ready, and again whenever something has happened and no question is
	 * open. The server's documents are the owner's to use within this. */
	void (*on_step)(void *data, struct lsp_server *s);
	/* The server is gone or the time is up. Last; the owner must still close. */
	void (*on_failed)(void *data, const char *problem);
};

struct lease_request {
	struct authority *authority;
	struct program program;
	const struct strv *subjects; /* the files whose text the owner will put itself */
	uint64_t timeout_ms;
	bool restart_if_mute; /* a server that leaves a question open all that time is ended */
};

/* NULL on failure, and then no callback fires. */
struct lease *lease_start(const struct lease_request *r, const struct lease_ops *ops, void *data,
			  struct err *e);
/* No callback follows. Accepts NULL. */
void lease_close(struct lease *l);

/* For on_step. */

struct answer {
	json_object *result;
	char *refusal; /* the server's error, if it gave one */
};

/* The answer, which the lease owns, is filled in by the next step. */
const struct answer *lease_ask(struct lease *l, const char *method, json_object *take_params);
/* Has the next step wait until the server has read each document that it was just given. */
void lease_await_reading(struct lease *l);
/* Whether a share of the time has passed, in percent. If not, a step comes when it has. */
bool lease_spent(struct lease *l, unsigned percent);
/* Whether a document's diagnostics are in. If not, a step comes when they are. */
bool lease_diagnosed(struct lease *l, const struct document *doc);
