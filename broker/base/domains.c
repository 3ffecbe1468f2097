/* Which destinations `sandbox.allowedDomains` admits. */
#include "broker/base/domains.h"

#include "common/address.h"

#include <ctype.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789-_."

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
	struct address read;
	bool known = address_read(address, &read);
	*spelled = (struct destination){ .port = read.port };
	memcpy(spelled->host, read.text, sizeof(read.text));
	return known && (read.is_public || domains_allow(entries, spelled));
}
