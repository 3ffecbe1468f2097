/* The listening sockets, and the set of connections that came in through them. */
#pragma once

#include "common/strv.h"

/* Serves a listening socket, Unix or TCP, once the loop runs. */
void server_listen(int take_fd);
/* The URLs of the TCP sockets. */
const struct strv *server_urls(void);
/* Whether one of those can be reached from other machines. */
bool server_is_exposed(void);
/* Registers the one function that is told when a connection comes or goes. */
void server_watch(void (*on_change)(void));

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
