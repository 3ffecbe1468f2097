/* TCP sockets and their addresses. */
#include "daemon/http/tcp.h"

#include "common/mem.h"

#include <arpa/inet.h>
#include <netdb.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static union address address_of(int fd, bool peer)
{
	union address a = { .v6 = { 0 } };
	socklen_t size = sizeof(a);
	if (peer)
		getpeername(fd, &a.any, &size);
	else
		getsockname(fd, &a.any, &size);
	return a;
}

static in_port_t *port_of(union address *a)
{
	return a->any.sa_family == AF_INET ? &a->v4.sin_port : &a->v6.sin6_port;
}

/* A port of 0 becomes the one that was chosen. */
static int listen_on(const struct addrinfo *info, int *port)
{
	union address a = { .v6 = { 0 } };
	memcpy(&a, info->ai_addr, info->ai_addrlen);
	*port_of(&a) = htons(*port);
	AUTO(fd) int fd = socket(info->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, &a.any, info->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
		return -1;
	a = address_of(fd, false);
	*port = ntohs(*port_of(&a));
	return TAKE(fd, -1);
}

static bool is_repeat(const struct addrinfo *first, const struct addrinfo *info)
{
	for (; first != info; first = first->ai_next)
		if (first->ai_addrlen == info->ai_addrlen &&
		    memcmp(first->ai_addr, info->ai_addr, info->ai_addrlen) == 0)
			return true;
	return false;
}

bool tcp_listen(const char *hostname, int port, void (*each)(int take_fd), struct err *e)
{
	struct addrinfo *found, hints = { .ai_socktype = SOCK_STREAM };
	int status = getaddrinfo(hostname, NULL, &hints, &found);
	if (status)
		return fail(e, ERR_INVALID, 0, "cannot listen on %s: %s", hostname,
			    gai_strerror(status));
	bool any = false;
	int error = 0;
	for (struct addrinfo *info = found; info && error != EADDRINUSE; info = info->ai_next) {
		if (is_repeat(found, info))
			continue;
		int fd = listen_on(info, &port);
		if (fd >= 0)
			each(fd);
		else
			error = errno;
		any |= fd >= 0;
	}
	freeaddrinfo(found);
	if (any && error != EADDRINUSE)
		return true;
	return fail(e, ERR_IO, 0, "cannot listen on %s, port %d: %s; choose another with %s",
		    hostname, port, strerror(error),
		    error == EADDRNOTAVAIL ? "--hostname" : "--port");
}

static struct in6_addr mapped(struct in_addr v4)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), v4.s_addr } };
}

bool tcp_address(int fd, bool peer, struct in6_addr *out)
{
	union address a = address_of(fd, peer);
	*out = a.any.sa_family == AF_INET ? mapped(a.v4.sin_addr) : a.v6.sin6_addr;
	return a.any.sa_family == AF_INET || a.any.sa_family == AF_INET6;
}

bool tcp_is_loopback(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && address->s6_addr[12] == IN_LOOPBACKNET);
}

bool tcp_is_own_address(int fd, const char *text)
{
	struct in_addr v4;
	struct in6_addr named, own;
	if (inet_pton(AF_INET, text, &v4) == 1)
		named = mapped(v4);
	else if (inet_pton(AF_INET6, text, &named) != 1)
		return false;
	return tcp_is_loopback(&named) ||
	       (tcp_address(fd, false, &own) && IN6_ARE_ADDR_EQUAL(&named, &own));
}

char *tcp_url(int fd)
{
	union address a = address_of(fd, false);
	char name[NI_MAXHOST] = "";
	getnameinfo(&a.any, sizeof(a), name, sizeof(name), NULL, 0, NI_NUMERICHOST);
	return xformat(a.any.sa_family == AF_INET ? "http://%s:%d" : "http://[%s]:%d", name,
		       ntohs(*port_of(&a)));
}
