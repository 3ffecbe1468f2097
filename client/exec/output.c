/* Carries one of a command's output streams to one of ours.
 *
 * The caller shares its open files with other processes, so O_NONBLOCK is never set on them: each
 * kind has another way not to block. Only pipes are spliced. A splice to a file races other writers
 * for the offset, and one to a socket holds the command's pipe locked while it waits. */
#include "client/exec/output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
	TAIL_SIZE = 4000,
	COPY_SIZE = 120 << 10,
	BULK_SIZE = 1 << 20,
	PIPE_SIZE = 512 << 10,
	TERMINAL_ROOM = 256
};

static enum output_kind kind_of(int fd)
{
	struct stat st = { 0 };
	fstat(fd, &st);
	if (S_ISFIFO(st.st_mode))
		return OUTPUT_PIPE;
	if (S_ISSOCK(st.st_mode))
		return OUTPUT_SOCKET;
	bool may_block = S_ISCHR(st.st_mode) && isatty(fd) && !(fcntl(fd, F_GETFL) & O_NONBLOCK);
	return may_block ? OUTPUT_TERMINAL : OUTPUT_FILE;
}

void output_start(struct output *o, int take_from, int to)
{
	*o = (struct output){ .from = take_from, .to = to, .kind = kind_of(to) };
	fcntl(take_from, F_SETFL, O_NONBLOCK);
}

struct pollfd output_wants(const struct output *o)
{
	if (o->from >= 0 && o->stalled)
		return (struct pollfd){ .fd = o->to, .events = POLLOUT };
	return (struct pollfd){ .fd = o->from, .events = POLLIN };
}

struct pollfd output_reader(const struct output *o)
{
	return (struct pollfd){ .fd = o->from >= 0 && o->kind == OUTPUT_PIPE ? o->to : -1 };
}

void output_end(struct output *o)
{
	drop_fd(&o->from);
}

static ssize_t write_some(struct output *o)
{
	if (o->kind == OUTPUT_SOCKET)
		return send(o->to, o->pending.data, o->pending.size, MSG_DONTWAIT);
	if (o->kind == OUTPUT_FILE)
		return write(o->to, o->pending.data, o->pending.size);
	/* One that is ready has room for this much. */
	size_t room = o->kind == OUTPUT_PIPE ? PIPE_BUF : TERMINAL_ROOM;
	if (poll(&(struct pollfd){ .fd = o->to, .events = POLLOUT }, 1, 0) > 0)
		return write(o->to, o->pending.data, MIN(o->pending.size, room));
	errno = EAGAIN;
	return -1;
}

static void note_failure(struct output *o)
{
	o->stalled = errno == EAGAIN || errno == EINTR;
	if (o->stalled)
		return;
	o->error = errno;
	drop_fd(&o->from);
}

static void flush(struct output *o)
{
	while (o->pending.size) {
		ssize_t size = write_some(o);
		if (size < 0)
			return note_failure(o);
		buf_consume(&o->pending, size);
	}
}

static bool is_bulk(const struct output *o)
{
	return o->moved >= BULK_SIZE;
}

/* Wider pipes mean fewer, larger moves for a command that turns out to write a lot. */
static void count_moved(struct output *o, size_t size)
{
	bool was_bulk = is_bulk(o);
	o->moved += size;
	if (was_bulk || !is_bulk(o))
		return;
	fcntl(o->from, F_SETPIPE_SZ, PIPE_SIZE);
	if (o->kind == OUTPUT_PIPE && fcntl(o->to, F_GETPIPE_SZ) < PIPE_SIZE)
		fcntl(o->to, F_SETPIPE_SZ, PIPE_SIZE);
}

/* The tail has to see the last of what waits, so that is left to be copied. In bulk output only a
 * short write is, as a message would be. */
static bool splice_most(struct output *o)
{
	int waiting = 0;
	if (o->kind != OUTPUT_PIPE || ioctl(o->from, FIONREAD, &waiting) < 0 ||
	    waiting <= TAIL_SIZE)
		return false;
	ssize_t size = splice(o->from, NULL, o->to, NULL,
			      is_bulk(o) ? PIPE_SIZE : waiting - TAIL_SIZE, SPLICE_F_NONBLOCK);
	buf_cut(&o->tail, 0);
	if (size < 0)
		note_failure(o);
	else
		count_moved(o, size);
	return true;
}

static void remember(struct output *o)
{
	size_t size = MIN(o->pending.size, TAIL_SIZE);
	buf_add(&o->tail, o->pending.data + o->pending.size - size, size);
	if (o->tail.size > 2 * TAIL_SIZE)
		buf_consume(&o->tail, o->tail.size - TAIL_SIZE);
}

static void copy(struct output *o, bool last)
{
	size_t room = o->kind == OUTPUT_PIPE ? TAIL_SIZE : COPY_SIZE;
	ssize_t size = read(o->from, buf_reserve(&o->pending, room), room);
	if (size <= 0) {
		if (size == 0 || last || errno != EAGAIN)
			drop_fd(&o->from);
		return;
	}
	buf_grew(&o->pending, size);
	count_moved(o, size);
	remember(o);
	if (o->filter)
		o->filter(o->data, &o->pending);
	flush(o);
}

void output_move(struct output *o, bool last)
{
	o->stalled = false;
	if (o->from < 0)
		return;
	if (o->pending.size)
		flush(o);
	else if (!splice_most(o))
		copy(o, last);
}

void drop_output(struct output *o)
{
	drop_fd(&o->from);
	drop_buf(&o->pending);
	drop_buf(&o->tail);
}
