/* Reading the head of a request to the proxy. */
#include "broker/proxy/request.h"

#include "common/mem.h"

#include <strings.h>

#define SCHEME "http://"

enum { HTTP_PORT = 80 };

/* Meant for the proxy, or replaced by it. The Host of the URL is the one that was checked. */
static const char *const own_headers[] = { "Host:", "Connection:", "Keep-Alive:", "Proxy-" };

static bool starts_with(const char *text, const char *prefix)
{
	return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_own(const char *header)
{
	for (size_t i = 0; i < COUNT(own_headers); i++)
		if (starts_with(header, own_headers[i]))
			return true;
	return false;
}

/* Cuts off the next line. NULL if it is not ended by CRLF. */
static char *next_line(char **rest)
{
	char *line = *rest, *end = line + strcspn(line, "\r\n");
	if (!str_after(end, "\r\n"))
		return NULL;
	*end = 0;
	*rest = end + 2;
	return line;
}

static bool forward_headers(char *rest, struct buf *out)
{
	char *header;
	while ((header = next_line(&rest)) && *header) {
		if (strchr(" \t", *header))
			return false;
		if (!is_own(header))
			buf_printf(out, "%s\r\n", header);
	}
	buf_add_str(out, "Connection: close\r\n\r\n");
	return header;
}

bool proxy_request_parse(const char *head, struct proxy_request *out)
{
	AUTO(mem) char *copy = xstrdup(head);
	char *rest = copy, *version = next_line(&rest);
	const char *method = strsep(&version, " "), *target = strsep(&version, " ");
	*out = (struct proxy_request){ .tunnel = str_eq(method, "CONNECT") };
	if (!str_eq(version, "HTTP/1.1") && !str_eq(version, "HTTP/1.0"))
		return false;
	if (out->tunnel)
		return destination_parse(target, strlen(target), &out->to) && out->to.port;
	if (!starts_with(target, SCHEME))
		return false;
	const char *authority = target + strlen(SCHEME);
	int size = strcspn(authority, "/?#");
	if (!destination_parse(authority, size, &out->to))
		return false;
	out->to.port = out->to.port ?: HTTP_PORT;
	const char *path = authority + size;
	buf_printf(&out->forward, "%s %s%s %s\r\nHost: %.*s\r\n", method, *path == '/' ? "" : "/",
		   path, version, size, authority);
	return forward_headers(rest, &out->forward);
}

void drop_proxy_request(struct proxy_request *r)
{
	drop_buf(&r->forward);
}
