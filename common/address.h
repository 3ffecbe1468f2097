/* Telling the public Internet from this host and its own networks. */
#pragma once

#include "common/scope.h"

#include <arpa/inet.h>

struct address {
	char text[INET6_ADDRSTRLEN];
	uint16_t port;
	bool is_public; /* not loopback, private, link-local or reserved, in any IPv6 wrapping */
};

/* False, with *out zeroed, unless it is IPv4 or IPv6. */
bool address_read(const struct sockaddr *address, struct address *out);

enum loopback { LOOPBACK_NOT, LOOPBACK_NAME, LOOPBACK_ADDRESS };

/* Whether a URL's host means this machine by its spelling alone; nothing is looked up. That
 * includes 0.0.0.0 and [::], since a connection to those arrives on loopback. */
enum loopback address_loopback(const char *host);
