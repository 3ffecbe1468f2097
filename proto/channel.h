/* Frames over a Unix stream socket, with descriptors attached.
 *
 * A frame is four little-endian 32-bit words (payload size, type, id, descriptor count), then the
 * payload. Descriptors travel with its first byte. */
#pragma once

#include "common/buf.h"

enum { FRAME_SIZE_MAX = 8 << 20, FRAME_FDS_MAX = 4 };

struct frame {
	uint32_t type, id;
	const char *data;
	size_t size;
	int fds[FRAME_FDS_MAX];
	size_t fd_count;
};

struct channel;

struct channel_ops {
	/* The payload is borrowed. Keep a descriptor with TAKE(f->fds[i], -1); the rest are closed.
	 */
	void (*on_frame)(void *data, struct frame *f);
	/* At most once, and the owner must then close the channel. problem is NULL at a clean end.
	 */
	void (*on_end)(void *data, const char *problem);
	/* Optional. A frame whose descriptors this process had no room for; otherwise the end. */
	void (*on_starved)(void *data, const struct frame *f);
};

/* Reads on the default loop. */
struct channel *channel_start(int take_fd, const struct channel_ops *ops, void *data);
/* Never blocks, and takes f's descriptors. A peer that stops reading ends the channel. */
void channel_send(struct channel *c, const struct frame *f);
/* No callback follows, and what the socket has not yet accepted is dropped. */
void channel_close(struct channel *c);

/* The same format for a process with no loop: both block, and leave errno on failure, which is 0
 * at a clean end. frame_send borrows f's descriptors; frame_receive's belong to the caller, and
 * the payload lives in `storage`. */
bool frame_send(int fd, const struct frame *f);
bool frame_receive(int fd, struct frame *f, struct buf *storage);
void frame_close_fds(struct frame *f);
