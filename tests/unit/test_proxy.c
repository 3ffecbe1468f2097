/* What the egress proxy admits, and how it reads requests. Nothing here opens a socket. */
#include "tests/unit/unit.h"

#include "broker/proxy/request.h"

#include <netdb.h>

static const struct {
	const char *entry, *destination;
	bool allowed;
} names[] = {
	{ "example.org", "example.org:443", true },
	{ "Example.ORG", "EXAMPLE.org.:80", true },
	{ "example.org", "www.example.org:443", false },
	{ "example.org", "example.org.other.test:443", false },
	{ "*.example.org", "a.b.example.org:443", true },
	{ "*.example.org", "example.org:443", false },
	{ "*.example.org", "badexample.org:443", false },
	{ "example.org:443", "example.org:443", true },
	{ "example.org:443", "example.org:22", false },
	{ "*.0.0.1", "127.0.0.1:80", false },
	{ "0:0::1", "[::1]:80", true },
	{ "[::1]:81", "[::1]:80", false },
	{ "*", "example.org:443", false },
};

TEST_ROWS(a_name_must_be_listed, COUNT(names))
{
	AUTO(strv) struct strv entries = { 0 };
	struct destination d;
	strv_add(&entries, names[_i].entry);
	ck_assert(destination_parse(names[_i].destination, strlen(names[_i].destination), &d));
	ck_assert(domains_allow(&entries, &d) == names[_i].allowed);
}

static const struct {
	const char *address;
	bool allowed;
} addresses[] = {
	{ "203.0.113.7", true },
	{ "2001:db8::1", true },
	{ "172.32.0.1", true },
	{ "10.9.9.9", true }, /* listed */
	{ "10.9.9.8", false },
	{ "127.8.0.1", false },
	{ "0.0.0.0", false },
	{ "172.31.0.1", false },
	{ "192.168.1.1", false },
	{ "169.254.1.1", false },
	{ "100.127.0.1", false },
	{ "255.255.255.255", false },
	{ "::1", false },
	{ "::", false },
	{ "fe80::1", false },
	{ "fd00::1", false },
	{ "::ffff:127.0.0.1", false },
	{ "64:ff9b::a00:1", false },
	{ "2002:c0a8:101::", false },
	{ "64:ff9b::cb00:7107", true },
};

TEST_ROWS(an_address_must_be_public_or_listed, COUNT(addresses))
{
	const struct strv entries = { (char *[]){ "10.9.9.9", NULL }, 1 };
	struct addrinfo *parsed, hints = { .ai_flags = AI_NUMERICHOST };
	struct destination spelled;
	ck_assert_int_eq(getaddrinfo(addresses[_i].address, "443", &hints, &parsed), 0);
	ck_assert(domains_allow_address(&entries, parsed->ai_addr, &spelled) ==
		  addresses[_i].allowed);
	freeaddrinfo(parsed);
}

TEST(a_request_goes_on_with_the_host_that_was_checked)
{
	AUTO(proxy_request) struct proxy_request r = { 0 };
	ck_assert(proxy_request_parse(
		"GET http://a.test?q HTTP/1.1\r\nhost: b.test\r\nAccept: */*\r\n"
		"Proxy-Authorization: x\r\nConnection: keep-alive\r\n\r\n",
		&r));
	ck_assert(str_eq(r.to.host, "a.test") && r.to.port == 80 && !r.tunnel);
	ck_assert_str_eq(r.forward.data, "GET /?q HTTP/1.1\r\nHost: a.test\r\nAccept: */*\r\n"
					 "Connection: close\r\n\r\n");
}

static const char *const bad_heads[] = {
	"\r\n\r\n",
	"GET / HTTP/1.1\r\nHost: a.test\r\n\r\n",
	"GET ftp://a.test/ HTTP/1.1\r\n\r\n",
	"GET http://a.test@b.test/ HTTP/1.1\r\n\r\n",
	"GET http://a.test\\.b.test/ HTTP/1.1\r\n\r\n",
	"GET http://a.test/ HTTP/1.1\r\nA: b\nHost: c\r\n\r\n",
	"GET http://a.test/ HTTP/1.1\r\nA: b\r\n folded\r\n\r\n",
	"GET http://a.test/ HTTP/1.1\n\r\n\r\n",
	"CONNECT a.test HTTP/1.1\r\n\r\n",
	"CONNECT a.test:0 HTTP/1.1\r\n\r\n",
	"CONNECT a.test:65616 HTTP/1.1\r\n\r\n",
	"CONNECT [a.test]:80 HTTP/1.1\r\n\r\n",
	"CONNECT :80 HTTP/1.1\r\n\r\n",
};

TEST_ROWS(a_doubtful_request_is_refused, COUNT(bad_heads))
{
	AUTO(proxy_request) struct proxy_request r = { 0 };
	ck_assert(!proxy_request_parse(bad_heads[_i], &r));
}
