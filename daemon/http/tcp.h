/* TCP sockets and their addresses, IPv4 and IPv6 alike. */
#pragma once

#include "common/err.h"

#include <netinet/in.h>

/* Listens on every address of a host, and passes each socket on. Port 0 is a free one. Blocks. */
bool tcp_listen(const char *hostname, int port, void (*each)(int take_fd), struct err *e);
/* The address of a socket's own end, or of its peer; IPv4 is mapped. False if it is not TCP. */
bool tcp_address(int fd, bool peer, struct in6_addr *out);
bool tcp_is_loopback(const struct in6_addr *address);
/* Whether text spells a loopback address, or the one at which this connection reached us. */
bool tcp_is_own_address(int fd, const char *text);
/* The URL of a listening socket. The caller frees it. */
char *tcp_url(int fd);
