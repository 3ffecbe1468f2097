/* Giving a child its whole input. */
#include "daemon/process/feed.h"

#include "common/mem.h"

#include <uv.h>

struct feed {
	uv_pipe_t pipe;
	uv_write_t write;
	char *text;
};

static void feed_on_close(uv_handle_t *handle)
{
	struct feed *f = OWNER(handle, struct feed, pipe);
	free(f->text);
	free(f);
}

static void feed_on_written(uv_write_t *write, UNUSED int status)
{
	uv_close((uv_handle_t *)&OWNER(write, struct feed, write)->pipe, feed_on_close);
}

void feed_start(int take_fd, const char *text)
{
	AUTO(fd) int fd = take_fd;
	struct feed *f = NEW(struct feed);
	f->text = xstrdup(text);
	uv_buf_t all = uv_buf_init(f->text, strlen(text));
	uv_pipe_init(uv_default_loop(), &f->pipe, false);
	if (uv_pipe_open(&f->pipe, fd) == 0)
		fd = -1;
	if (uv_write(&f->write, (uv_stream_t *)&f->pipe, &all, 1, feed_on_written) < 0)
		feed_on_written(&f->write, 0);
}
