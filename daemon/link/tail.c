/* The end of what a child writes to a pipe. */
#include "daemon/link/tail.h"

#include "common/mem.h"
#include "common/text.h"

#include <ctype.h>
#include <errno.h>
#include <uv.h>

enum { READ_SIZE = 64 << 10, DRAIN_READS = 16 };

struct tail {
	int fd;
	uv_poll_t poll;
	size_t size;
	struct buf kept;
};

static void keep(struct tail *t, const char *bytes, size_t size)
{
	buf_add(&t->kept, bytes, size);
	if (t->kept.size > t->size)
		buf_consume(&t->kept, t->kept.size - t->size);
}

static bool receive(struct tail *t)
{
	static char chunk[READ_SIZE];
	ssize_t size = TEMP_FAILURE_RETRY(read(t->fd, chunk, sizeof(chunk)));
	if (size > 0)
		keep(t, chunk, size);
	else if (size == 0 || errno != EAGAIN)
		uv_poll_stop(&t->poll);
	return size > 0;
}

static void tail_on_readable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	receive(poll->data);
}

struct tail *tail_new(size_t size)
{
	struct tail *t = NEW(struct tail);
	*t = (struct tail){ .fd = -1, .size = size };
	return t;
}

void tail_attach(struct tail *t, int take_fd)
{
	t->fd = take_fd;
	if (t->fd < 0 || uv_poll_init(uv_default_loop(), &t->poll, t->fd) < 0) {
		drop_fd(&t->fd);
		return;
	}
	t->poll.data = t;
	uv_poll_start(&t->poll, UV_READABLE, tail_on_readable);
}

void tail_add_line(struct tail *t, const char *line)
{
	keep(t, line, strlen(line));
	keep(t, "\n", 1);
}

char *tail_text(struct tail *t)
{
	for (int reads = 0; t->fd >= 0 && reads < DRAIN_READS && receive(t); reads++) {
	}
	size_t size = t->kept.size;
	while (size && isspace((unsigned char)t->kept.data[size - 1]))
		size--;
	AUTO(buf) struct buf text = { 0 };
	text_add_visible(&text, buf_str(&t->kept), size, "\n\t");
	return buf_take(&text);
}

static void tail_free(struct tail *t)
{
	drop_fd(&t->fd);
	drop_buf(&t->kept);
	free(t);
}

static void tail_on_close(uv_handle_t *handle)
{
	tail_free(handle->data);
}

void tail_close(struct tail *t)
{
	if (t->fd >= 0)
		uv_close((uv_handle_t *)&t->poll, tail_on_close);
	else
		tail_free(t);
}
