/* Whole text messages over a pair of descriptors. */
#include "common/framed.h"

#include "common/buf.h"
#include "common/mem.h"

#include <errno.h>
#include <strings.h>
#include <uv.h>

enum { READ_SIZE = 64 << 10, SIP_SIZE = 4 << 10, HEADERS_MAX = 8 << 10, DRAIN_READS = 64 };

#define BAD_HEADERS "it sent a message with no valid Content-Length"

struct side {
	int fd;
	bool polled; /* a regular file cannot be, and is always ready */
	uv_poll_t poll;
	struct buf bytes;
	size_t done; /* how many of them have been searched, or written */
};

struct framed {
	enum framing framing;
	const struct framed_ops *ops; /* NULL once the owner is to hear no more */
	void *data;
	struct side in, out;
	uv_idle_t idle; /* reads a file, or tells of `problem` */
	const char *problem;
	bool closed, unwritable;
	unsigned open_handles;
};

static void framed_on_close(uv_handle_t *handle)
{
	struct framed *f = handle->data;
	if (--f->open_handles)
		return;
	drop_buf(&f->in.bytes);
	drop_buf(&f->out.bytes);
	free(f);
}

static void side_close(struct side *s)
{
	if (TAKE(s->polled, false))
		uv_close((uv_handle_t *)&s->poll, framed_on_close);
	drop_fd(&s->fd);
}

static void end(struct framed *f, const char *problem)
{
	side_close(&f->in);
	uv_idle_stop(&f->idle);
	if (f->ops)
		TAKE(f->ops, NULL)->on_end(f->data, problem);
}

/* Each of these takes one message from `at`, and returns its length with the framing, or 0. */
static size_t take_line(struct framed *f, const char *at, size_t left)
{
	const char *newline = memchr(at + f->in.done, '\n', left - f->in.done);
	size_t size = newline ? (size_t)(newline - at) : left;
	f->in.done = newline ? 0 : left;
	if (size > FRAMED_SIZE_MAX)
		end(f, FRAMED_TOO_LARGE);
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
		end(f, size < 0 ? BAD_HEADERS : FRAMED_TOO_LARGE);
		return 0;
	}
	size_t whole = blank + 4 - at + size;
	if (left < whole)
		return 0;
	f->ops->on_message(f->data, blank + 4, size);
	return whole;
}

static void deliver(struct framed *f)
{
	struct buf *bytes = &f->in.bytes;
	size_t used = 0;
	for (size_t size = 1; size && f->ops && used < bytes->size; used += size)
		size = (f->framing == FRAMING_LINES ? take_line : take_counted)(
			f, bytes->data + used, bytes->size - used);
	if (used == bytes->size && used > READ_SIZE)
		drop_buf(bytes);
	else if (used)
		buf_consume(bytes, used);
}

/* False if there was nothing to read. */
static bool receive(struct framed *f)
{
	/* Small messages cost the most for their size, so a flood of them gets less of each turn.
	 */
	size_t most = f->in.bytes.size < SIP_SIZE ? SIP_SIZE : READ_SIZE;
	ssize_t size = TEMP_FAILURE_RETRY(read(f->in.fd, buf_reserve(&f->in.bytes, most), most));
	if (size < 0 && errno == EAGAIN)
		return false;
	if (size > 0)
		buf_grew(&f->in.bytes, size);
	else if (f->framing == FRAMING_LINES)
		buf_add_char(&f->in.bytes, '\n');
	deliver(f);
	if (size <= 0)
		end(f, NULL);
	return size > 0;
}

static void framed_on_readable(uv_poll_t *poll, int status, UNUSED int events)
{
	if (status < 0) /* libuv stopped watching, but more may remain to be read */
		uv_poll_start(poll, UV_READABLE, framed_on_readable);
	receive(poll->data);
}

static void framed_on_idle(uv_idle_t *idle)
{
	struct framed *f = idle->data;
	if (!f->problem) {
		receive(f);
		return;
	}
	framed_drain(f);
	end(f, f->problem);
}

static void stop_writing(struct framed *f, const char *problem)
{
	f->unwritable = true;
	f->problem = problem;
	f->out.done = 0;
	drop_buf(&f->out.bytes);
	if (f->ops)
		uv_idle_start(&f->idle, framed_on_idle);
}

static void framed_on_writable(uv_poll_t *poll, int status, int events);

static void flush(struct framed *f)
{
	struct side *out = &f->out;
	while (out->fd >= 0 && out->done < out->bytes.size) {
		ssize_t size = TEMP_FAILURE_RETRY(
			write(out->fd, out->bytes.data + out->done, out->bytes.size - out->done));
		if (size >= 0) {
			out->done += size;
		} else if (errno == EAGAIN && out->polled) {
			if (out->done > out->bytes.size / 2)
				buf_consume(&out->bytes, TAKE(out->done, 0));
			uv_poll_start(&out->poll, UV_WRITABLE, framed_on_writable);
			return;
		} else {
			stop_writing(f, "it closed its input");
		}
	}
	if (TAKE(out->done, 0))
		drop_buf(&out->bytes);
	if (f->closed) {
		side_close(out);
		uv_close((uv_handle_t *)&f->idle, framed_on_close);
	}
}

static void framed_on_writable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	uv_poll_stop(poll);
	flush(poll->data);
}

struct framed *framed_new(enum framing framing, const struct framed_ops *ops, void *data)
{
	struct framed *f = NEW(struct framed);
	*f = (struct framed){ framing, ops, data, .in.fd = -1, .out.fd = -1, .open_handles = 1 };
	uv_idle_init(uv_default_loop(), &f->idle);
	f->idle.data = f;
	return f;
}

static void side_open(struct framed *f, struct side *s, int take_fd)
{
	s->fd = take_fd;
	s->polled = uv_poll_init(uv_default_loop(), &s->poll, s->fd) == 0;
	s->poll.data = f;
	f->open_handles += s->polled;
}

void framed_attach(struct framed *f, int take_in, int take_out)
{
	side_open(f, &f->in, take_in);
	side_open(f, &f->out, take_out);
	if (f->in.polled)
		uv_poll_start(&f->in.poll, UV_READABLE, framed_on_readable);
	else
		uv_idle_start(&f->idle, framed_on_idle);
	flush(f);
}

void framed_send(struct framed *f, const char *text, size_t size)
{
	struct buf *queue = &f->out.bytes;
	size_t waiting = queue->size - f->out.done;
	if (waiting > FRAMED_QUEUE_MAX)
		stop_writing(f, "it stopped reading its input");
	if (f->unwritable)
		return;
	if (f->framing == FRAMING_LENGTH)
		buf_printf(queue, "Content-Length: %zu\r\n\r\n", size);
	buf_add(queue, text, size);
	if (f->framing == FRAMING_LINES)
		buf_add_char(queue, '\n');
	if (!waiting && f->out.fd >= 0)
		flush(f);
}

void framed_drain(struct framed *f)
{
	for (int reads = 0; reads < DRAIN_READS && f->in.fd >= 0 && receive(f); reads++) {
	}
}

void framed_close(struct framed *f)
{
	f->ops = NULL;
	f->closed = true;
	end(f, NULL);
	flush(f);
}
