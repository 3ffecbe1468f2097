/* A growing run of bytes. Zeroed is empty; once it holds anything, a NUL follows the data. */
#pragma once

#include "common/scope.h"

struct buf {
	char *data;
	size_t size, capacity;
};

/* Room for `size` more bytes at the end; buf_grew then counts those that were written. */
char *buf_reserve(struct buf *b, size_t size);
void buf_grew(struct buf *b, size_t size);
void buf_add(struct buf *b, const void *data, size_t size);
void buf_add_str(struct buf *b, const char *s);
void buf_add_char(struct buf *b, char c);
PRINTF(2) void buf_printf(struct buf *b, const char *fmt, ...);
/* Adds a newline, unless b is empty or ends in one. */
void buf_end_line(struct buf *b);
/* Keeps the first `size` bytes. */
void buf_cut(struct buf *b, size_t size);
/* Removes the first `size` bytes, moving the rest. */
void buf_consume(struct buf *b, size_t size);
bool buf_eq(const struct buf *a, const struct buf *b);
/* The content as a string, "" when empty. */
const char *buf_str(const struct buf *b);
/* Hands the content over as an allocated string, and leaves b empty. */
char *buf_take(struct buf *b);
void drop_buf(struct buf *b);
