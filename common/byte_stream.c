/* A buffered stream of bytes on libuv's pipes. */
#include "common/byte_stream.h"

#include "common/mem.h"
#include "common/text.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <uv.h>

/* A busy pipe is widened to READ_SIZE, which saves most of the switches between its writer and us.
 * It gets no more, since the pipes of all a user's processes share one allowance. */
enum { BUSY_SIZE = 32 << 10, READ_SIZE = 256 << 10, DRAIN_SIZE = 4 << 20 };

#define READER_GONE "it closed its input"

struct byte_stream {
	uv_pipe_t in, out;
	uv_idle_t idle; /* reads a file, which cannot be polled, or reports `problem` */
	unsigned open_handles;
	byte_stream_data_fn *on_data;
	byte_stream_end_fn *on_end;
	void *data;
	bool closed;

	int in_fd; /* -1 unless there is more to read */
	size_t read_size;
	bool filled; /* the last read filled its buffer, so libuv is about to read again */
	bool widened;
	struct buf tail;
	size_t tail_size;

	bool writable;
	uv_write_t write;
	struct buf sending, queued; /* what libuv is writing, and what waits behind that */
	const char *problem;	    /* why nothing more is written */
};

static char chunk[READ_SIZE];

static void stream_on_close(uv_handle_t *handle)
{
	struct byte_stream *s = handle->data;
	if (--s->open_handles)
		return;
	drop_buf(&s->tail);
	drop_buf(&s->queued);
	free(s);
}

static void close_handle(void *handle)
{
	if (!uv_is_closing(handle))
		uv_close(handle, stream_on_close);
}

void byte_stream_end_input(struct byte_stream *s, const char *problem)
{
	if (uv_fileno((uv_handle_t *)&s->in, &(int){ 0 }) < 0)
		drop_fd(&s->in_fd); /* a file, which libuv was never given */
	s->in_fd = -1;
	close_handle(&s->in);
	uv_idle_stop(&s->idle);
	if (s->on_end)
		TAKE(s->on_end, NULL)(s->data, problem);
}

/* Passes on the result of one read into `chunk`. */
static void deliver(struct byte_stream *s, ssize_t size)
{
	if (size > BUSY_SIZE && !TAKE(s->widened, true))
		fcntl(s->in_fd, F_SETPIPE_SZ, READ_SIZE);
	if (size <= 0)
		byte_stream_end_input(s, NULL);
	else if (s->on_data)
		s->on_data(s->data, chunk, size);
}

/* libuv would go on for 32 reads while they fill the buffer. An empty one makes it stop. */
static void stream_on_alloc(uv_handle_t *in, UNUSED size_t suggested, uv_buf_t *space)
{
	struct byte_stream *s = in->data;
	*space = uv_buf_init(chunk, TAKE(s->filled, false) ? 0 : s->read_size);
}

static void stream_on_read(uv_stream_t *in, ssize_t size, const uv_buf_t *space)
{
	struct byte_stream *s = in->data;
	if (size == 0 || size == UV_ENOBUFS)
		return;
	s->filled = size == (ssize_t)space->len;
	deliver(s, size);
}

/* Reads without waiting for the loop, and returns how much there was. */
static size_t read_now(struct byte_stream *s)
{
	if (s->in_fd < 0)
		return 0;
	ssize_t size = TEMP_FAILURE_RETRY(read(s->in_fd, chunk, s->read_size));
	if (size >= 0 || errno != EAGAIN)
		deliver(s, size);
	return MAX(size, 0);
}

void byte_stream_drain(struct byte_stream *s)
{
	for (size_t total = 0, size = 1; s && size && total < DRAIN_SIZE; total += size)
		size = read_now(s);
}

static void stream_on_idle(uv_idle_t *idle)
{
	struct byte_stream *s = idle->data;
	if (!s->problem) {
		read_now(s);
		return;
	}
	byte_stream_drain(s);
	byte_stream_end_input(s, s->problem);
}

static void stop_writing(struct byte_stream *s, const char *problem)
{
	s->problem = s->problem ?: problem;
	drop_buf(&s->queued);
	if (s->on_end)
		uv_idle_start(&s->idle, stream_on_idle);
}

static void stream_on_written(uv_write_t *write, int status);

static void flush(struct byte_stream *s)
{
	uv_stream_t *out = (uv_stream_t *)&s->out;
	if (s->sending.size)
		return;
	if (s->writable && s->queued.size) {
		s->sending = TAKE(s->queued, (struct buf){ 0 });
		uv_buf_t rest = uv_buf_init(s->sending.data, s->sending.size);
		/* Trying first spares the next write a wait for this one's callback, and keeps
		 * libuv from polling a file. */
		int taken = 0;
		while (rest.len && (taken = uv_try_write(out, &rest, 1)) > 0)
			rest = uv_buf_init(rest.base + taken, rest.len - taken);
		if (taken == UV_EAGAIN &&
		    uv_write(&s->write, out, &rest, 1, stream_on_written) == 0)
			return;
		if (rest.len)
			stop_writing(s, READER_GONE);
		drop_buf(&s->sending);
	}
	if (s->closed)
		close_handle(out);
}

static void stream_on_written(uv_write_t *write, int status)
{
	struct byte_stream *s = OWNER(write, struct byte_stream, write);
	drop_buf(&s->sending);
	if (status < 0)
		stop_writing(s, READER_GONE);
	flush(s);
}

void byte_stream_write(struct byte_stream *s, const char *bytes, size_t size)
{
	assert(!s->closed);
	if (s->out.write_queue_size + s->queued.size > BYTE_STREAM_BACKLOG_MAX)
		stop_writing(s, "it stopped reading its input");
	if (s->problem)
		return;
	buf_add(&s->queued, bytes, size);
	flush(s);
}

struct byte_stream *byte_stream_new(byte_stream_data_fn *on_data, byte_stream_end_fn *on_end,
				    void *data)
{
	struct byte_stream *s = NEW(struct byte_stream);
	*s = (struct byte_stream){ .open_handles = 3,
				   .on_data = on_data,
				   .on_end = on_end,
				   .data = data,
				   .in_fd = -1,
				   .read_size = READ_SIZE };
	uv_pipe_init(uv_default_loop(), &s->in, false);
	uv_pipe_init(uv_default_loop(), &s->out, false);
	uv_idle_init(uv_default_loop(), &s->idle);
	s->in.data = s->out.data = s->idle.data = s;
	return s;
}

static bool start_polling(struct byte_stream *s)
{
	struct stat st;
	return fstat(s->in_fd, &st) == 0 &&
	       (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode) || isatty(s->in_fd)) &&
	       uv_pipe_open(&s->in, s->in_fd) == 0 &&
	       uv_read_start((uv_stream_t *)&s->in, stream_on_alloc, stream_on_read) == 0;
}

void byte_stream_attach(struct byte_stream *s, int take_in, int take_out)
{
	assert(s->in_fd < 0 && !s->writable && !s->closed);
	s->in_fd = take_in;
	if (uv_is_closing((uv_handle_t *)&s->in))
		drop_fd(&s->in_fd);
	if (s->in_fd >= 0 && !start_polling(s))
		uv_idle_start(&s->idle, stream_on_idle);
	s->writable = take_out >= 0 && uv_pipe_open(&s->out, take_out) == 0;
	if (take_out >= 0 && !s->writable) {
		close(take_out);
		stop_writing(s, READER_GONE);
	}
	flush(s);
}

struct byte_stream *byte_stream_read(int take_in, byte_stream_data_fn *on_data, void *data)
{
	struct byte_stream *s = byte_stream_new(on_data, NULL, data);
	byte_stream_attach(s, take_in, -1);
	return s;
}

void byte_stream_limit_reads(struct byte_stream *s, size_t size)
{
	s->read_size = MIN(size, READ_SIZE);
}

void byte_stream_close(struct byte_stream *s)
{
	if (!s)
		return;
	s->closed = true;
	s->on_end = NULL;
	byte_stream_end_input(s, NULL);
	close_handle(&s->idle);
	/* A peer that has stopped reading is not waited for. */
	if (s->problem)
		close_handle(&s->out);
	flush(s);
}

static void keep_tail(void *data, const char *bytes, size_t size)
{
	struct byte_stream *s = data;
	buf_add(&s->tail, bytes, size);
	if (s->tail.size <= s->tail_size)
		return;
	buf_consume(&s->tail, s->tail.size - s->tail_size);
	/* The first word is dropped too: half a word could be half a secret, which no mask matches.
	 */
	size_t word = strcspn(s->tail.data, " \t\n");
	buf_consume(&s->tail, word < s->tail_size / 2 ? word : 0);
}

struct byte_stream *byte_stream_new_tail(size_t size)
{
	struct byte_stream *s = byte_stream_new(keep_tail, NULL, NULL);
	s->data = s;
	s->tail_size = size;
	return s;
}

void byte_stream_tail_add_line(struct byte_stream *s, const char *line)
{
	keep_tail(s, line, strlen(line));
	keep_tail(s, "\n", 1);
}

char *byte_stream_tail_text(struct byte_stream *s)
{
	byte_stream_drain(s);
	size_t size = text_trimmed_size(s->tail.data, s->tail.size);
	AUTO(buf) struct buf text = { 0 };
	text_add_visible(&text, buf_str(&s->tail), size, "\n\t");
	return buf_take(&text);
}
