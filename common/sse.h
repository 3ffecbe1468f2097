/* Reading server-sent events from bytes that arrive in pieces of any size. */
#pragma once

#include "common/buf.h"

/* Zeroed, with `max` set, is the start of a stream. */
struct sse {
	size_t max; /* the most bytes that one event may hold */
	/* After SSE_EVENT, and until the next call: the event's data lines joined by newlines, its
	 * `event:` field, and the latest `id:` of the stream. Read them with buf_str. */
	struct buf data, type, id;

	struct buf line;
	bool started, after_cr, has_data, delivered;
};

enum sse_status { SSE_MORE, SSE_EVENT, SSE_TOO_LARGE };

/* Reads from *at, which it advances, until an event is whole or `end` is reached. Comments and
 * events without data are skipped. After SSE_TOO_LARGE the stream cannot go on. */
enum sse_status sse_next(struct sse *s, const char **at, const char *end);
/* Leaves s at the start of a new stream. */
void drop_sse(struct sse *s);
