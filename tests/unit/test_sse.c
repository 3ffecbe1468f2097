/* The reader of server-sent events. */
#include "tests/unit/unit.h"

#include "common/mem.h"
#include "common/sse.h"

#include <sys/param.h>

/* Each event as "type|id|data;", from pieces of at most piece_max bytes. */
static char *read_all(const char *text, size_t piece_max)
{
	AUTO(sse) struct sse stream = { .max = 100 };
	AUTO(buf) struct buf seen = { 0 };
	for (const char *at = text; *at;) {
		size_t piece = 1 + unit_random(piece_max);
		const char *end = at + MIN(piece, strlen(at));
		for (enum sse_status status; (status = sse_next(&stream, &at, end));) {
			if (status == SSE_TOO_LARGE)
				return xstrdup("too large");
			buf_printf(&seen, "%s|%s|%s;", buf_str(&stream.type), buf_str(&stream.id),
				   buf_str(&stream.data));
		}
	}
	return buf_take(&seen);
}

#define FORTY "0123456789012345678901234567890123456789"

static const struct {
	const char *text, *events;
} streams[] = {
	{ "data: a\n\ndata: b\n\n", "||a;||b;" },
	{ "data: a\r\n\r\ndata: b\r\rdata: c\n\r\n", "||a;||b;||c;" },
	{ "\xEF\xBB\xBF"
	  "data: é\n\n",
	  "||é;" },
	{ "data:a\ndata:  b\ndata\n\n", "||a\n b\n;" },
	{ ": ping\n\nretry: 5\ndatum: x\n\ndata: a\n: ping\n\n", "||a;" },
	{ "event: x\ndata: a\n\nevent: y\n\ndata: b\n\n", "x||a;||b;" },
	{ "id: 1\ndata: a\n\ndata: b\n\nid: 2\n\ndata: c\n\n", "|1|a;|1|b;|2|c;" },
	{ "data: a\n\ndata: unfinished\n", "||a;" },
	{ ":" FORTY "\n:" FORTY "\n:" FORTY "\ndata: a\n\n", "||a;" },
	{ "data: " FORTY FORTY FORTY, "too large" },
	{ "data: " FORTY "\ndata: " FORTY "\ndata: " FORTY "\n\n", "too large" },
};

TEST_ROWS(a_stream_reads_the_same_however_it_is_split, COUNT(streams))
{
	for (size_t piece_max = 1; piece_max < 200; piece_max++) {
		AUTO(mem) char *events = read_all(streams[_i].text, piece_max);
		ck_assert_str_eq(events, streams[_i].events);
	}
}
