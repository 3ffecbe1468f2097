/* Carries one of a command's output streams to one of ours, without ever blocking. */
#pragma once

#include "common/buf.h"

#include <poll.h>

/* A terminal that we have opened not to block is as good as a file. */
enum output_kind { OUTPUT_FILE, OUTPUT_PIPE, OUTPUT_SOCKET, OUTPUT_TERMINAL };

struct output {
	int from; /* -1 once ended */
	int to;
	enum output_kind kind;
	bool stalled;
	uint64_t moved;
	int error;	    /* why `to` took no more */
	struct buf pending; /* read, and not yet written */
	struct buf tail;    /* the latest output, for explaining a failure */
	/* If set, edits what was just read. */
	void (*filter)(void *data, struct buf *bytes);
	void *data;
};

/* `to` is borrowed, and its flags stay as they are. */
void output_start(struct output *o, int take_from, int to);
/* What to wait for; the descriptor is -1 once the stream has ended. */
struct pollfd output_wants(const struct output *o);
/* What shows that the reader has left, even while the command is silent; then call output_end. */
struct pollfd output_reader(const struct output *o);
/* Closes the command's pipe, and keeps the tail. */
void output_end(struct output *o);
/* Moves what it can. If `to` fails the stream ends, so that the command gets SIGPIPE. With `last`,
 * nothing more will be written, and so an empty stream has ended. */
void output_move(struct output *o, bool last);
void drop_output(struct output *o);
