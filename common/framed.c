/* Whole text messages over a stream. */
#include "common/framed.h"

#include <strings.h>

enum { READ_SIZE = 64 << 10, SMALL_READ_SIZE = 4 << 10, HEADERS_MAX = 8 << 10 };

#define BAD_HEADERS "it sent a message with no valid Content-Length"

/* Each of these takes one message from `at`, and returns its length with the framing, or 0. */
static size_t take_line(struct framed *f, const char *at, size_t left)
{
	const char *newline = memchr(at + f->searched, '\n', left - f->searched);
	size_t size = newline ? (size_t)(newline - at) : left;
	f->searched = newline ? 0 : left;
	if (size > FRAMED_SIZE_MAX)
		byte_stream_end_input(f->stream, FRAMED_TOO_LARGE);
	else if (newline && size > (*at == '\r'))
		f->ops->on_message(f->data, at, size);
	return newline ? size + 1 : 0;
}

static long long content_length(const char *headers, const char *stop)
{
	static const char name[] = "Content-Length:";
	for (const char *line = headers; line < stop; line++) {
		char *after;
		if (strncasecmp(line, name, strlen(name)) != 0)
			continue;
		long long length = strtoll(line + strlen(name), &after, 10);
		return after > line + strlen(name) && after <= stop ? length : -1;
	}
	return -1;
}

static size_t take_counted(struct framed *f, const char *at, size_t left)
{
	const char *blank = memmem(at, left < HEADERS_MAX ? left : HEADERS_MAX, "\r\n\r\n", 4);
	if (!blank && left < HEADERS_MAX)
		return 0;
	long long size = blank ? content_length(at, blank) : -1;
	if (size < 0 || size > FRAMED_SIZE_MAX) {
		byte_stream_end_input(f->stream, size < 0 ? BAD_HEADERS : FRAMED_TOO_LARGE);
		return 0;
	}
	size_t whole = blank + 4 - at + size;
	if (left < whole)
		return 0;
	f->ops->on_message(f->data, blank + 4, size);
	return whole;
}

static void framed_on_data(void *data, const char *bytes, size_t size)
{
	struct framed *f = data;
	/* It is held here, since a callback may close f. */
	AUTO(buf) struct buf input = TAKE(f->partial, (struct buf){ 0 });
	buf_add(&input, bytes, size);
	size_t used = 0;
	for (size_t taken = 1; taken && f->ops && used < input.size; used += taken)
		taken = (f->framing == FRAMING_LINES ? take_line : take_counted)(
			f, input.data + used, input.size - used);
	if (!f->ops)
		return;
	if (used)
		buf_consume(&input, used);
	/* Small messages cost the most for their size, so a flood of them gets less of each turn.
	 */
	byte_stream_limit_reads(f->stream,
				input.size < SMALL_READ_SIZE ? SMALL_READ_SIZE : READ_SIZE);
	if (input.size)
		f->partial = TAKE(input, (struct buf){ 0 });
}

static void framed_on_end(void *data, const char *problem)
{
	struct framed *f = data;
	if (!problem && f->framing == FRAMING_LINES)
		framed_on_data(f, "\n", 1);
	if (f->ops)
		TAKE(f->ops, NULL)->on_end(f->data, problem);
}

void framed_open(struct framed *f, enum framing framing, const struct framed_ops *ops, void *data)
{
	*f = (struct framed){ .framing = framing, .ops = ops, .data = data };
	f->stream = byte_stream_new(framed_on_data, framed_on_end, f);
	byte_stream_limit_reads(f->stream, SMALL_READ_SIZE);
}

void framed_send(struct framed *f, const char *text, size_t size)
{
	AUTO(buf) struct buf frame = { 0 };
	if (f->framing == FRAMING_LENGTH)
		buf_printf(&frame, "Content-Length: %zu\r\n\r\n", size);
	buf_add(&frame, text, size);
	if (f->framing == FRAMING_LINES)
		buf_add_char(&frame, '\n');
	byte_stream_write(f->stream, frame.data, frame.size);
}

void framed_close(struct framed *f)
{
	f->ops = NULL;
	drop_buf(&f->partial);
	byte_stream_close(TAKE(f->stream, NULL));
}
