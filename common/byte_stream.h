/* A buffered stream of bytes over an input descriptor, an output descriptor or both, on the default
 * loop. It never blocks on a pipe, a socket or a terminal. The process must ignore SIGPIPE. */
#pragma once

#include "common/scope.h"

enum { BYTE_STREAM_BACKLOG_MAX = 64 << 20 };

struct byte_stream;

/* `bytes` last until it returns. It may close the stream, but may not drain any. */
typedef void byte_stream_data_fn(void *data, const char *bytes, size_t size);
/* Fires at most once, and last. `problem` is NULL at the plain end of the input, after which
 * writing still works. Otherwise it says why the stream was given up. */
typedef void byte_stream_end_fn(void *data, const char *problem);

/* Either callback may be NULL. They fire only from the loop and where stated below. */
struct byte_stream *byte_stream_new(byte_stream_data_fn *on_data, byte_stream_end_fn *on_end,
				    void *data);
/* At most once. Either descriptor may be -1 or a regular file, but not 0, 1 or 2. The input is read
 * once in each turn of the loop, so that a flood delays nothing else. */
void byte_stream_attach(struct byte_stream *s, int take_in, int take_out);
/* byte_stream_new and byte_stream_attach in one, for an input whose end does not matter. */
struct byte_stream *byte_stream_read(int take_in, byte_stream_data_fn *on_data, void *data);
/* Lowers the size of the reads that follow, for an owner to whom each byte is much work. */
void byte_stream_limit_reads(struct byte_stream *s, size_t size);
/* Delivers at once what a writer that has died left in the pipe. It reads only as far as the pipe
 * is filled, so another process that still holds the pipe cannot hang the caller. Accepts NULL. */
void byte_stream_drain(struct byte_stream *s);
/* Closes the input early, and passes `problem` to on_end at once. */
void byte_stream_end_input(struct byte_stream *s, const char *problem);
/* Copies the bytes. What is written before byte_stream_attach waits for it. A peer that leaves
 * BYTE_STREAM_BACKLOG_MAX unread ends the stream. */
void byte_stream_write(struct byte_stream *s, const char *bytes, size_t size);
/* No callback follows. The output is closed once all is written, or its reader has gone. Accepts
 * NULL. */
void byte_stream_close(struct byte_stream *s);

/* A stream that keeps the last `size` bytes of its input, such as a child's stderr. */
struct byte_stream *byte_stream_new_tail(size_t size);
/* Keeps a line as if it had been read. */
void byte_stream_tail_add_line(struct byte_stream *s, const char *line);
/* Drains the stream, and returns what is kept, trimmed and safe to show. The caller frees it. */
char *byte_stream_tail_text(struct byte_stream *s);
