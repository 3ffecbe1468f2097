/* Whole text messages over a pair of descriptors, on the default loop. Ignore SIGPIPE. */
#pragma once

#include "common/scope.h"

enum { FRAMED_SIZE_MAX = 32 << 20, FRAMED_QUEUE_MAX = 2 * FRAMED_SIZE_MAX };

#define FRAMED_TOO_LARGE "it sent a message of more than 32 MiB"

enum framing {
	FRAMING_LINES,	/* one message a line */
	FRAMING_LENGTH, /* Content-Length headers */
};

struct framed;

struct framed_ops {
	void (*on_message)(void *data, const char *text, size_t size);
	/* At most once, and last. problem is NULL at a plain end of input; sending still works. */
	void (*on_end)(void *data, const char *problem);
};

/* What is sent waits for framed_attach. Callbacks come from the loop, and may close f. */
struct framed *framed_new(enum framing framing, const struct framed_ops *ops, void *data);
/* Pipes, sockets, terminals or files. One read is made in each turn of the loop. */
void framed_attach(struct framed *f, int take_in, int take_out);
/* Never blocks. A peer that leaves FRAMED_QUEUE_MAX unread ends the stream. */
void framed_send(struct framed *f, const char *text, size_t size);
/* Delivers at once what a writer that has died left in the pipe. */
void framed_drain(struct framed *f);
/* No callback follows. What is queued is still written, for as long as the peer is there. */
void framed_close(struct framed *f);
