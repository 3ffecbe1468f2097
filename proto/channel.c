/* Frames over a Unix stream socket, with descriptors attached. */
#include "proto/channel.h"

#include "common/mem.h"
#include "proto/wire.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <uv.h>

enum { HEADER_SIZE = 16, READ_SIZE = 16 << 10, BACKLOG_MAX = 64 << 20 };

/* A frame on its way out. Only the descriptors of `frame` are in use. */
struct outgoing {
	STAILQ_ENTRY(outgoing) link;
	struct buf bytes;
	size_t sent;
	struct frame frame;
};

/* Descriptors that arrived ahead of the end of their frame. */
struct arrivals {
	int fds[2 * FRAME_FDS_MAX];
	size_t count;
	bool starved; /* the kernel has dropped some */
};

struct channel {
	uv_poll_t poll;
	int fd, events;
	const struct channel_ops *ops;
	void *data;
	struct buf in;
	struct arrivals arrivals;
	STAILQ_HEAD(, outgoing) out;
	size_t backlog;
	bool ended;
};

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(FRAME_FDS_MAX * sizeof(int))];
};

void frame_close_fds(struct frame *f)
{
	while (f->fd_count)
		drop_fd(&f->fds[--f->fd_count]);
}

static void encode(struct outgoing *o, const struct frame *f)
{
	o->frame = *f;
	buf_reserve(&o->bytes, HEADER_SIZE + f->size);
	wire_put_u32(&o->bytes, f->size);
	wire_put_u32(&o->bytes, f->type);
	wire_put_u32(&o->bytes, f->id);
	wire_put_u32(&o->bytes, f->fd_count);
	buf_add(&o->bytes, f->data, f->size);
}

static bool decode_header(const char *header, struct frame *f)
{
	struct wire w = { .at = header, .left = HEADER_SIZE };
	f->size = wire_get_u32(&w);
	f->type = wire_get_u32(&w);
	f->id = wire_get_u32(&w);
	f->fd_count = wire_get_u32(&w);
	return f->size <= FRAME_SIZE_MAX && f->fd_count <= FRAME_FDS_MAX;
}

static bool send_rest(int fd, struct outgoing *o, int flags)
{
	while (o->sent < o->bytes.size) {
		union control control = { 0 };
		struct iovec rest = { o->bytes.data + o->sent, o->bytes.size - o->sent };
		struct msghdr message = { .msg_iov = &rest, .msg_iovlen = 1 };
		size_t fds_size = o->sent ? 0 : o->frame.fd_count * sizeof(int);
		if (fds_size) {
			control.header = (struct cmsghdr){ .cmsg_len = CMSG_LEN(fds_size),
							   .cmsg_level = SOL_SOCKET,
							   .cmsg_type = SCM_RIGHTS };
			memcpy(control.space + CMSG_LEN(0), o->frame.fds, fds_size);
			message.msg_control = &control;
			message.msg_controllen = CMSG_SPACE(fds_size);
		}
		ssize_t size = TEMP_FAILURE_RETRY(sendmsg(fd, &message, flags | MSG_NOSIGNAL));
		if (size < 0)
			return false;
		o->sent += size;
	}
	return true;
}

/* Descriptors that did not fit, here or in the process, show later as missing from their frame. */
static ssize_t receive(int fd, struct buf *in, size_t room, struct arrivals *a, int flags)
{
	union control control;
	struct iovec space = { buf_reserve(in, room), room };
	struct msghdr message = { .msg_iov = &space,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(fd, &message, flags | MSG_CMSG_CLOEXEC));
	if (size <= 0)
		return size;
	buf_grew(in, size);
	a->starved |= message.msg_flags & MSG_CTRUNC;
	struct cmsghdr *header = CMSG_FIRSTHDR(&message);
	if (!header || header->cmsg_type != SCM_RIGHTS)
		return size;
	for (size_t at = CMSG_LEN(0); at < header->cmsg_len; at += sizeof(int)) {
		int arrived;
		memcpy(&arrived, control.space + at, sizeof(int));
		if (a->count < COUNT(a->fds))
			a->fds[a->count++] = arrived;
		else
			close(arrived);
	}
	return size;
}

static bool claim_fds(struct arrivals *a, struct frame *f)
{
	if (f->fd_count > a->count)
		return false;
	memcpy(f->fds, a->fds, f->fd_count * sizeof(int));
	a->count -= f->fd_count;
	memmove(a->fds, a->fds + f->fd_count, a->count * sizeof(int));
	return true;
}

static void drop_arrivals(struct arrivals *a)
{
	while (a->count)
		close(a->fds[--a->count]);
	a->starved = false;
}

bool frame_send(int fd, const struct frame *f)
{
	struct outgoing o = { 0 };
	encode(&o, f);
	bool sent = send_rest(fd, &o, 0);
	drop_buf(&o.bytes);
	return sent;
}

static bool receive_until(int fd, struct buf *in, size_t size, struct arrivals *a)
{
	while (in->size < size) {
		errno = 0;
		if (receive(fd, in, size - in->size, a, 0) <= 0)
			return false;
	}
	return true;
}

bool frame_receive(int fd, struct frame *f, struct buf *storage)
{
	AUTO(arrivals) struct arrivals arrivals = { 0 };
	struct frame got = { 0 };
	buf_cut(storage, 0);
	if (!receive_until(fd, storage, HEADER_SIZE, &arrivals))
		return false;
	if (!decode_header(storage->data, &got) ||
	    !receive_until(fd, storage, HEADER_SIZE + got.size, &arrivals) ||
	    !claim_fds(&arrivals, &got)) {
		errno = EPROTO;
		return false;
	}
	got.data = storage->data + HEADER_SIZE;
	*f = got;
	return true;
}

static void channel_on_poll(uv_poll_t *poll, int status, int events);

static void watch(struct channel *c)
{
	int events = UV_READABLE | (STAILQ_EMPTY(&c->out) ? 0 : UV_WRITABLE);
	if (!c->ended && events != c->events)
		uv_poll_start(&c->poll, c->events = events, channel_on_poll);
}

static void end(struct channel *c, const char *problem)
{
	c->ended = true;
	uv_poll_stop(&c->poll);
	c->ops->on_end(c->data, problem);
}

static void drop_first(struct channel *c)
{
	struct outgoing *o = STAILQ_FIRST(&c->out);
	STAILQ_REMOVE_HEAD(&c->out, link);
	c->backlog -= o->bytes.size;
	frame_close_fds(&o->frame);
	drop_buf(&o->bytes);
	free(o);
}

/* A failure shuts the socket, so that it is reported from the loop and not inside a send. */
static void flush(struct channel *c)
{
	while (!STAILQ_EMPTY(&c->out)) {
		if (!send_rest(c->fd, STAILQ_FIRST(&c->out), MSG_DONTWAIT)) {
			if (errno == EAGAIN && c->backlog <= BACKLOG_MAX)
				break;
			shutdown(c->fd, SHUT_RDWR);
		}
		drop_first(c);
	}
	watch(c);
}

static void deliver(struct channel *c)
{
	size_t at = 0;
	while (!c->ended && c->in.size - at >= HEADER_SIZE) {
		struct frame f = { .data = c->in.data + at + HEADER_SIZE };
		if (!decode_header(c->in.data + at, &f)) {
			end(c, "a frame is over the size limit");
		} else if (c->in.size - at - HEADER_SIZE < f.size) {
			break;
		} else if (claim_fds(&c->arrivals, &f)) {
			at += HEADER_SIZE + f.size;
			c->ops->on_frame(c->data, &f);
			frame_close_fds(&f);
		} else if (c->arrivals.starved && c->ops->on_starved) {
			at += HEADER_SIZE + f.size;
			drop_arrivals(&c->arrivals);
			c->ops->on_starved(c->data, &f);
		} else {
			end(c, c->arrivals.starved ? strerror(EMFILE)
						   : "a frame lacks its descriptors");
		}
	}
	buf_consume(&c->in, at);
	if (!c->in.size) {
		drop_arrivals(&c->arrivals);
		if (c->in.capacity > 4 * READ_SIZE)
			drop_buf(&c->in);
	}
}

static void channel_on_poll(uv_poll_t *poll, int status, int events)
{
	struct channel *c = OWNER(poll, struct channel, poll);
	if (status < 0)
		c->events = 0; /* libuv stopped watching, but frames may remain to be read */
	if (status < 0 || events & UV_WRITABLE)
		flush(c);
	if (status == 0 && !(events & UV_READABLE))
		return;
	size_t room = MAX(READ_SIZE, c->in.size);
	ssize_t size = receive(c->fd, &c->in, room, &c->arrivals, MSG_DONTWAIT);
	if (size > 0)
		deliver(c);
	else if (size == 0 || errno != EAGAIN)
		end(c, c->in.size ? "the peer left in the middle of a frame" : NULL);
}

struct channel *channel_start(int take_fd, const struct channel_ops *ops, void *data)
{
	struct channel *c = NEW(struct channel);
	*c = (struct channel){ .fd = take_fd, .ops = ops, .data = data };
	STAILQ_INIT(&c->out);
	if (uv_poll_init(uv_default_loop(), &c->poll, take_fd) < 0)
		abort(); /* only for a descriptor that is no socket, or is watched already */
	watch(c);
	return c;
}

void channel_send(struct channel *c, const struct frame *f)
{
	struct outgoing *o = NEW(struct outgoing);
	encode(o, f);
	c->backlog += o->bytes.size;
	STAILQ_INSERT_TAIL(&c->out, o, link);
	flush(c);
}

static void channel_on_close(uv_handle_t *handle)
{
	struct channel *c = OWNER(handle, struct channel, poll);
	while (!STAILQ_EMPTY(&c->out))
		drop_first(c);
	drop_arrivals(&c->arrivals);
	drop_buf(&c->in);
	free(c);
}

void channel_close(struct channel *c)
{
	c->ended = true;
	uv_close((uv_handle_t *)&c->poll, channel_on_close);
	drop_fd(&c->fd);
}
