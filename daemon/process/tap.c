/* Reading a child's pipe on the default loop. */
#include "daemon/process/tap.h"

#include "common/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <uv.h>

/* A busy pipe is widened to READ_SIZE, which saves most of the switches between its writer and us.
 * No further, since the pipes of all a user's processes share one allowance. */
enum { BUSY_SIZE = 32 << 10, READ_SIZE = 256 << 10, DRAIN_READS = 16 };

struct tap {
	uv_poll_t poll;
	int fd;
	bool widened;
	tap_fn *on_bytes;
	void *data;
};

/* Whether there may be more. */
static bool receive(struct tap *t)
{
	static char chunk[READ_SIZE];
	ssize_t size = TEMP_FAILURE_RETRY(read(t->fd, chunk, sizeof(chunk)));
	if (size > BUSY_SIZE && !TAKE(t->widened, true))
		fcntl(t->fd, F_SETPIPE_SZ, READ_SIZE);
	if (size > 0)
		t->on_bytes(t->data, chunk, size);
	else if (size == 0 || errno != EAGAIN)
		uv_poll_stop(&t->poll);
	return size > 0 && !uv_is_closing((uv_handle_t *)&t->poll);
}

static void tap_on_readable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	receive(OWNER(poll, struct tap, poll));
}

struct tap *tap_start(int take_fd, tap_fn *on_bytes, void *data)
{
	AUTO(mem) struct tap *t = NEW(struct tap);
	*t = (struct tap){ .fd = take_fd, .on_bytes = on_bytes, .data = data };
	if (t->fd < 0 || uv_poll_init(uv_default_loop(), &t->poll, t->fd) < 0) {
		drop_fd(&t->fd);
		return NULL;
	}
	uv_poll_start(&t->poll, UV_READABLE, tap_on_readable);
	return TAKE(t, NULL);
}

void tap_drain(struct tap *t)
{
	for (int reads = 0; t && reads < DRAIN_READS && receive(t); reads++) {
	}
}

static void tap_on_close(uv_handle_t *poll)
{
	struct tap *t = OWNER(poll, struct tap, poll);
	drop_fd(&t->fd);
	free(t);
}

void tap_close(struct tap *t)
{
	if (t)
		uv_close((uv_handle_t *)&t->poll, tap_on_close);
}
