/* Which destinations `sandbox.allowedDomains` admits. Pure. */
#pragma once

#include "common/strv.h"

#include <sys/socket.h>

struct destination {
	char host[256]; /* in lower case, with no brackets or final dot; addresses are normalized */
	uint16_t port;	/* 0 if none was given */
};

/* HOST, HOST:PORT, [IPV6], [IPV6]:PORT or a bare IPv6 address. */
bool destination_parse(const char *text, size_t size, struct destination *out);
/* An entry is a destination, where `*.` before a name stands for one label or more. An entry or a
 * destination without a port fits every port. */
bool domains_allow(const struct strv *entries, const struct destination *d);
/* Whether a listed name may lead here: the address is public, or is itself listed. */
bool domains_allow_address(const struct strv *entries, const struct sockaddr *address,
			   struct destination *spelled);
