/* Telling the public Internet from this host and its own networks. */
#include "common/address.h"

#include "common/mem.h"

#include <ctype.h>

struct range {
	uint8_t start[16];
	unsigned bits;
};

static const struct range not_public_v4[] = {
	{ { 0 }, 8 },	       /* this host */
	{ { 10 }, 8 },	       /* private */
	{ { 100, 64 }, 10 },   /* carrier NAT */
	{ { 127 }, 8 },	       /* loopback */
	{ { 169, 254 }, 16 },  /* link-local */
	{ { 172, 16 }, 12 },   /* private */
	{ { 192, 0, 0 }, 24 }, /* protocol assignments */
	{ { 192, 168 }, 16 },  /* private */
	{ { 198, 18 }, 15 },   /* benchmarks */
	{ { 224 }, 3 },	       /* multicast and reserved */
};

static const struct range global_v6 = { { 0x20 }, 3 };

/* IPv6 addresses that stand for the IPv4 address which follows the prefix. */
static const struct range carriers_of_v4[] = {
	{ { [10] = 0xff, 0xff }, 96 },	 /* mapped */
	{ { 0, 0x64, 0xff, 0x9b }, 96 }, /* NAT64 */
	{ { 0x20, 0x02 }, 16 },		 /* 6to4 */
};

static bool in_range(const uint8_t *address, const struct range *r)
{
	size_t whole = r->bits / 8, spare = 8 - r->bits % 8;
	return memcmp(address, r->start, whole) == 0 &&
	       address[whole] >> spare == r->start[whole] >> spare;
}

static bool is_public_v4(const uint8_t *address)
{
	for (size_t i = 0; i < COUNT(not_public_v4); i++)
		if (in_range(address, &not_public_v4[i]))
			return false;
	return true;
}

static bool is_public_v6(const uint8_t *address)
{
	for (size_t i = 0; i < COUNT(carriers_of_v4); i++)
		if (in_range(address, &carriers_of_v4[i]))
			return is_public_v4(address + carriers_of_v4[i].bits / 8);
	return in_range(address, &global_v6);
}

bool address_read(const struct sockaddr *address, struct address *out)
{
	const struct sockaddr_in *v4 = (const void *)address;
	const struct sockaddr_in6 *v6 = (const void *)address;
	bool is_v4 = address->sa_family == AF_INET;
	const uint8_t *bytes = is_v4 ? (const void *)&v4->sin_addr : (const void *)&v6->sin6_addr;
	*out = (struct address){ 0 };
	if (!inet_ntop(address->sa_family, bytes, out->text, sizeof(out->text)))
		return false;
	out->port = ntohs(is_v4 ? v4->sin_port : v6->sin6_port);
	out->is_public = is_v4 ? is_public_v4(bytes) : is_public_v6(bytes);
	return true;
}

static bool is_own_v4(const uint8_t *address)
{
	return address[0] == IN_LOOPBACKNET || memcmp(address, (uint8_t[4]){ 0 }, 4) == 0;
}

static bool is_own_v6(const struct in6_addr *address)
{
	return IN6_IS_ADDR_LOOPBACK(address) || IN6_IS_ADDR_UNSPECIFIED(address) ||
	       (IN6_IS_ADDR_V4MAPPED(address) && is_own_v4(address->s6_addr + 12));
}

enum loopback address_loopback(const char *host)
{
	/* Beside the reserved name, those that the usual /etc/hosts files give to loopback. */
	static const char *const names[] = {
		"localhost",  "localhost.localdomain", "localhost4",
		"localhost6", "ip6-localhost",	       "ip6-loopback"
	};
	host += *host == '[';
	AUTO(mem)
	char *name = xstrndup(host, strlen(host) - (str_ends(host, "]") || str_ends(host, ".")));
	for (char *c = name; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	struct in_addr v4;
	struct in6_addr v6;
	if (inet_aton(name, &v4))
		return is_own_v4((const uint8_t *)&v4) ? LOOPBACK_ADDRESS : LOOPBACK_NOT;
	if (inet_pton(AF_INET6, name, &v6) == 1)
		return is_own_v6(&v6) ? LOOPBACK_ADDRESS : LOOPBACK_NOT;
	for (size_t i = 0; i < COUNT(names); i++)
		if (str_eq(name, names[i]))
			return LOOPBACK_NAME;
	return str_ends(name, ".localhost") ? LOOPBACK_NAME : LOOPBACK_NOT;
}
