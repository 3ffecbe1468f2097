/* A command's standard streams. */
#include "broker/init/streams.h"

#include "broker/base/setup.h"
#include "proto/channel.h"
#include "proto/wire.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

/* Returns the command's side of a new controlling terminal, or -1. */
static int open_terminal(const struct prepared_command *c, int *master)
{
	struct winsize size = { .ws_row = c->rows, .ws_col = c->columns };
	*master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (*master < 0 || unlockpt(*master) < 0 || ioctl(*master, TIOCSWINSZ, &size) < 0)
		return -1;
	int terminal = ioctl(*master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	struct termios modes;
	if (terminal < 0 || ioctl(terminal, TIOCSCTTY, 0) < 0 || tcgetattr(terminal, &modes) < 0)
		return -1;
	modes.c_iflag |= IUTF8; /* so that erasing takes a whole character */
	return tcsetattr(terminal, TCSANOW, &modes) < 0 ? -1 : terminal;
}

/* Returns the command's end, or -1. */
static int open_pipe(enum stream stream, int *far_end)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return -1;
	*far_end = ends[stream == STREAM_IN];
	return ends[stream != STREAM_IN];
}

static bool install(const struct prepared_command *c, int far_ends[STREAM_COUNT])
{
	int terminal = -1;
	if (c->stdio & (STDIO_PTY_IN | STDIO_PTY_OUT | STDIO_PTY_ERR) &&
	    (terminal = open_terminal(c, &far_ends[STREAM_PTY])) < 0)
		return false;
	for (enum stream i = STREAM_IN; i <= STREAM_ERR; i++) {
		int fd;
		if (c->stdio & STDIO_PTY_IN << i)
			fd = terminal;
		else if (i == STREAM_IN && !(c->stdio & STDIO_INPUT))
			fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
		else if (i == STREAM_ERR && c->stdio & STDIO_MERGED)
			fd = STDOUT_FILENO;
		else
			fd = open_pipe(i, &far_ends[i]);
		if (fd < 0 || dup2(fd, i) < 0)
			return false;
	}
	return true;
}

bool streams_connect(const struct prepared_command *c, struct err *e)
{
	int far_ends[STREAM_COUNT] = { -1, -1, -1, -1 };
	if (!install(c, far_ends))
		return fail(e, ERR_IO, errno, "cannot make the command's streams");
	struct frame started = { .type = BROKER_STARTED };
	uint32_t attached = 0;
	for (enum stream i = 0; i < STREAM_COUNT; i++) {
		if (far_ends[i] >= 0) {
			attached |= 1U << i;
			started.fds[started.fd_count++] = far_ends[i];
		}
	}
	AUTO(buf) struct buf payload = { 0 };
	wire_put_u32(&payload, attached);
	started.data = payload.data;
	started.size = payload.size;
	return frame_send(INIT_CHANNEL_FD, &started) ||
	       fail(e, ERR_IO, errno, "cannot pass on the command's streams");
}
