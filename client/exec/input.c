/* Carries our standard input to a command. */
#include "client/exec/input.h"

#include "common/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

enum { COPY_SIZE = 64 << 10, PIPE_SIZE = 256 << 10 };

bool input_exists(void)
{
	struct stat st;
	return fstat(STDIN_FILENO, &st) == 0 &&
	       !(S_ISCHR(st.st_mode) && st.st_rdev == makedev(1, 3));
}

void input_start(struct input *in, int take_to)
{
	struct stat st = { 0 };
	fstat(STDIN_FILENO, &st);
	*in = (struct input){ .to = take_to, .kind = INPUT_OTHER, .peek = -1 };
	fcntl(in->to, F_SETFL, O_NONBLOCK);
	if (S_ISREG(st.st_mode)) {
		AUTO(mem) char *name = xformat("/proc/self/fd/%d", in->to);
		in->kind = INPUT_FILE;
		in->peek = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	} else if (S_ISFIFO(st.st_mode)) {
		/* A pipe of one buffer turns writable just when that has been read. */
		in->kind = INPUT_PIPE;
		in->offering = fcntl(in->to, F_SETPIPE_SZ, 1) > 0;
	} else if (S_ISSOCK(st.st_mode)) {
		in->kind = INPUT_SOCKET;
	}
}

struct pollfd input_wants(const struct input *in)
{
	if (in->to < 0 || in->stalled)
		return (struct pollfd){ .fd = in->to, .events = POLLOUT };
	return (struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN };
}

static size_t unread(int pipe)
{
	int size = 0;
	ioctl(pipe, FIONREAD, &size);
	return size;
}

/* Takes from standard input as much as the command has read of the offer. */
static void settle_offer(struct input *in)
{
	size_t taken = TAKE(in->offered, 0) - unread(in->to);
	AUTO(fd) int sink = taken ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
	if (sink >= 0)
		splice(STDIN_FILENO, NULL, sink, NULL, taken, SPLICE_F_NONBLOCK);
}

static void move_pipe(struct input *in)
{
	bool was_stalled = TAKE(in->stalled, false);
	if (in->offered) {
		settle_offer(in);
		in->offering = false;
		fcntl(in->to, F_SETPIPE_SZ, PIPE_SIZE);
	}
	ssize_t size = in->offering ? tee(STDIN_FILENO, in->to, PIPE_SIZE, SPLICE_F_NONBLOCK)
				    : splice(STDIN_FILENO, NULL, in->to, NULL, PIPE_SIZE,
					     SPLICE_F_NONBLOCK);
	if (size > 0 && in->offering) {
		in->offered = size;
		in->stalled = true;
	} else if (size < 0 && errno == EAGAIN) {
		in->stalled = !was_stalled; /* it is the side that was not reported ready */
	} else if (size <= 0) {
		drop_fd(&in->to);
	}
}

static void move_copy(struct input *in)
{
	if (!in->pending.size) {
		char *room = buf_reserve(&in->pending, COPY_SIZE);
		ssize_t size = in->kind == INPUT_SOCKET
				       ? recv(STDIN_FILENO, room, COPY_SIZE, MSG_DONTWAIT)
				       : read(STDIN_FILENO, room, COPY_SIZE);
		if (size == 0 || (size < 0 && errno != EAGAIN))
			drop_fd(&in->to);
		if (size <= 0)
			return;
		buf_grew(&in->pending, size);
	}
	ssize_t size = write(in->to, in->pending.data, in->pending.size);
	if (size > 0)
		buf_consume(&in->pending, size);
	else if (errno != EAGAIN)
		drop_fd(&in->to);
	in->stalled = in->pending.size > 0;
}

void input_move(struct input *in)
{
	if (in->kind == INPUT_PIPE)
		move_pipe(in);
	else
		move_copy(in);
}

void drop_input(struct input *in)
{
	if (in->offered)
		settle_offer(in);
	if (in->peek >= 0)
		lseek(STDIN_FILENO, -(off_t)(unread(in->peek) + in->pending.size), SEEK_CUR);
	drop_fd(&in->to);
	drop_fd(&in->peek);
	drop_buf(&in->pending);
}
