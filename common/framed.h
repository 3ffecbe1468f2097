/* Whole text messages over a stream. */
#pragma once

#include "common/buf.h"
#include "common/byte_stream.h"

enum { FRAMED_SIZE_MAX = 32 << 20 };

#define FRAMED_TOO_LARGE "it sent a message of more than 32 MiB"

enum framing {
	FRAMING_LINES,	/* one message a line */
	FRAMING_LENGTH, /* Content-Length headers */
};

struct framed_ops {
	void (*on_message)(void *data, const char *text, size_t size);
	/* At most once, and last. problem is NULL at a plain end of input; sending still works. */
	void (*on_end)(void *data, const char *problem);
};

struct framed {
	struct byte_stream *stream; /* for the owner to attach and drain; NULL once closed */

	enum framing framing;
	const struct framed_ops *ops; /* NULL once the owner is to hear no more */
	void *data;
	struct buf partial; /* the start of the next message */
	size_t searched;    /* how much of that is known to hold no newline */
};

/* Callbacks fire when the stream's do. They may close f, but its memory must outlast them. */
void framed_open(struct framed *f, enum framing framing, const struct framed_ops *ops, void *data);
void framed_send(struct framed *f, const char *text, size_t size);
/* No callback follows. What is queued is still written, for as long as the peer is there. */
void framed_close(struct framed *f);
