/* The listening sockets, and the set of connections that came in through them. */
#pragma once

#include "common/json.h"
#include "common/strv.h"

/* What the server needs of the daemon that it is part of. */
struct server_owner {
	/* A connection has come or gone. */
	void (*on_change)(void);
	/* Meets a local client's identity and `limits` (which may be NULL). If they do not fit this
	 * daemon, it begins to leave; false if it can neither leave nor serve that client.
	 * `counted` says that the client is among server_clients. */
	bool (*meet)(const char *identity, const char *limits, bool counted, struct err *e);
	/* Begins to leave, and calls nothing back at once. */
	void (*leave)(void);
	/* The caller owns the result. */
	json_object *(*status)(void);
};

/* Set before the loop runs. */
extern const struct server_owner *server_owner;

/* Serves a listening socket, Unix or TCP, once the loop runs. */
void server_listen(int take_fd);
/* The URLs of the TCP sockets. */
const struct strv *server_urls(void);
/* Whether one of those can be reached from other machines. */
bool server_is_exposed(void);

size_t server_connections(void);
/* The connections that have had a request admitted, on TCP by its password. */
size_t server_clients(void);

/* Closes the listening sockets. A local client that was still queued at one sees a reset. */
void server_stop_listening(void);
/* Closes each connection that is owed nothing more, and tells whether none is left. */
bool server_close_finished(void);
void server_close_all(void);

/* For a connection that is closing. */
struct connection;
void server_forget(struct connection *c);
