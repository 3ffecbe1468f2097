/* Reading HTTP requests. */
#include "common/mem.h"
#include "daemon/http/message.h"
#include "tests/unit/unit.h"

#include <sys/param.h>

#define GET "GET /a HTTP/1.1\r\nHost: h\r\n"
#define POST "POST /b?c HTTP/1.1\r\nHost: h\r\n"

/* Each request as "target|header X|body;", and then the status of a refusal. */
static char *read_all(const char *text, size_t size, size_t piece_max)
{
	struct buf seen = { 0 };
	AUTO(refusal) struct refusal refusal = { 0 };
	AUTO(message) struct message m = { 0 };
	message_reset(&m);
	for (const char *end = text + size; (text < end || m.complete) && !refusal.status;) {
		size_t piece = 1 + unit_random(piece_max);
		piece = MIN(piece, (size_t)(end - text));
		if (message_read(&m, &text, &piece, &refusal) != MESSAGE_END)
			continue;
		buf_printf(&seen, "%s|%s|%s;", message_target(&m), message_header(&m, "X") ?: "-",
			   buf_str(&m.body));
		message_reset(&m);
	}
	if (refusal.status)
		buf_printf(&seen, "%d", refusal.status);
	return buf_take(&seen);
}

static const struct {
	const char *text, *seen;
} requests[] = {
	{ GET "\r\n", "/a|-|;" },
	{ "\r\n\r\n" GET "x:  one two \t\r\n\r\n", "/a|one two|;" },
	{ GET "Empty:\r\nBlank:  \r\nX: after\r\n\r\n", "/a|after|;" },
	{ GET "X:\r\n\r\n", "/a||;" },
	{ POST "Content-Length: 3\r\n\r\n{\n}" GET "\r\n", "/b?c|-|{\n};/a|-|;" },
	{ POST "Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n1;e\r\n}\r\n0\r\nX: late\r\n\r\n" GET
	       "\r\n",
	  "/b?c|-|{};/a|-|;" },
	{ GET "Connection: Upgrade\r\nUpgrade: h2c\r\n\r\n" GET "\r\n", "/a|-|;/a|-|;" },
	{ POST "Content-Length: 3\r\n\r\n{", "" },
	{ GET "\r\n" GET "X: a\n\n", "/a|-|;400" },
	{ GET "X: a\rb\r\n\r\n", "400" },
	{ GET "X: a\r\n\tb\r\n\r\n", "400" },
	{ GET "X : a\r\n\r\n", "400" },
	{ POST "Content-Length: -1\r\n\r\n", "400" },
	{ POST "Content-Length: 99999999999\r\n\r\n", "413" },
};

TEST_ROWS(requests_read_the_same_however_they_are_split, COUNT(requests))
{
	for (size_t piece_max = 1; piece_max < 300; piece_max++) {
		AUTO(mem)
		char *seen = read_all(requests[_i].text, strlen(requests[_i].text), piece_max);
		ck_assert_str_eq(seen, requests[_i].seen);
	}
}

TEST_ROWS(damaged_requests_read_the_same_however_they_are_split, COUNT(requests))
{
	static const char damage[] = "\r\n :\t0a\x80";
	size_t size = strlen(requests[_i].text);
	for (int round = 0; round < 500; round++) {
		AUTO(mem) char *text = xstrdup(requests[_i].text);
		text[unit_random(size)] = damage[unit_random(sizeof(damage))];
		AUTO(mem) char *whole = read_all(text, size, 1 << 20);
		AUTO(mem) char *split = read_all(text, size, 4);
		ck_assert_str_eq(whole, split);
	}
}

TEST(the_head_may_be_exactly_as_large_as_the_limit)
{
	for (int extra = 0; extra < 2; extra++) {
		int fill = HEAD_SIZE_MAX - strlen(GET "Y: \r\n\r\n") + extra;
		AUTO(mem) char *text = xformat(GET "Y: %0*d\r\n\r\n", fill, 0);
		AUTO(mem) char *seen = read_all(text, strlen(text), 1000);
		ck_assert_str_eq(seen, extra ? "431" : "/a|-|;");
	}
}
