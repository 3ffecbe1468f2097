/* Which destinations `sandbox.allowedDomains` admits. */
#include "broker/proxy/domains.h"

#include <arpa/inet.h>
#include <ctype.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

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

static bool parse_port(const char *text, uint16_t *out)
{
	char *end;
	unsigned long port = strtoul(text, &end, 10);
	*out = port;
	return isdigit((unsigned char)*text) && !*end && port > 0 && port <= UINT16_MAX;
}

static bool parse_v6(const char *text, struct destination *out)
{
	struct in6_addr address;
	return inet_pton(AF_INET6, text, &address) == 1 &&
	       inet_ntop(AF_INET6, &address, out->host, sizeof(out->host));
}

static bool parse_name(const char *text, struct destination *out)
{
	size_t size = strlen(text) - str_ends(text, ".");
	if (!size || size >= sizeof(out->host) || text[strspn(text, NAME_CHARACTERS)] ||
	    *text == '.' || strstr(text, ".."))
		return false;
	memcpy(out->host, text, size);
	return true;
}

bool destination_parse(const char *text, size_t size, struct destination *out)
{
	char copy[sizeof(out->host) + sizeof(":65535")] = "";
	*out = (struct destination){ 0 };
	if (size >= sizeof(copy) || memchr(text, 0, size))
		return false;
	for (size_t i = 0; i < size; i++)
		copy[i] = tolower((unsigned char)text[i]);
	if (parse_v6(copy, out))
		return true;
	char *colon = strrchr(copy, ':');
	if (colon && !str_ends(copy, "]")) {
		*colon = 0;
		if (!parse_port(colon + 1, &out->port))
			return false;
	}
	if (*copy != '[' || !str_ends(copy, "]"))
		return parse_name(copy, out);
	copy[strlen(copy) - 1] = 0;
	return parse_v6(copy + 1, out);
}

static bool entry_allows(const char *entry, const struct destination *d)
{
	const char *parent = str_after(entry, "*.");
	struct destination listed;
	if (!destination_parse(parent ?: entry, strlen(parent ?: entry), &listed) ||
	    (listed.port && d->port && listed.port != d->port))
		return false;
	if (!parent)
		return str_eq(listed.host, d->host);
	size_t size = strlen(d->host), tail = strlen(listed.host);
	struct in_addr address;
	return size > tail && d->host[size - tail - 1] == '.' && str_ends(d->host, listed.host) &&
	       inet_pton(AF_INET, d->host, &address) != 1 && !strchr(d->host, ':');
}

bool domains_allow(const struct strv *entries, const struct destination *d)
{
	STRV_EACH (entry, entries)
		if (entry_allows(entry, d))
			return true;
	return false;
}

bool domains_allow_address(const struct strv *entries, const struct sockaddr *address,
			   struct destination *spelled)
{
	const struct sockaddr_in *v4 = (const void *)address;
	const struct sockaddr_in6 *v6 = (const void *)address;
	bool is_v4 = address->sa_family == AF_INET;
	const uint8_t *bytes = is_v4 ? (const void *)&v4->sin_addr : (const void *)&v6->sin6_addr;
	*spelled = (struct destination){ .port = ntohs(is_v4 ? v4->sin_port : v6->sin6_port) };
	if (!inet_ntop(address->sa_family, bytes, spelled->host, sizeof(spelled->host)))
		return false;
	return (is_v4 ? is_public_v4(bytes) : is_public_v6(bytes)) ||
	       domains_allow(entries, spelled);
}
