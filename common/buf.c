/* A growing run of bytes. */
#include "common/buf.h"

#include "common/mem.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

char *buf_reserve(struct buf *b, size_t size)
{
	if (!b->data || b->capacity - b->size <= size) {
		b->capacity = MAX(MAX(b->capacity * 2, 64), b->size + size + 1);
		b->data = xresize(b->data, b->capacity, 1);
		b->data[b->size] = 0;
	}
	return b->data + b->size;
}

void buf_grew(struct buf *b, size_t size)
{
	b->size += size;
	b->data[b->size] = 0;
}

void buf_add(struct buf *b, const void *data, size_t size)
{
	char *end = buf_reserve(b, size);
	if (size)
		memcpy(end, data, size);
	buf_grew(b, size);
}

void buf_add_str(struct buf *b, const char *s)
{
	buf_add(b, s, strlen(s));
}

void buf_add_char(struct buf *b, char c)
{
	*buf_reserve(b, 1) = c;
	buf_grew(b, 1);
}

void buf_printf(struct buf *b, const char *fmt, ...)
{
	for (size_t room = 128;;) {
		va_list args;
		va_start(args, fmt);
		int size = vsnprintf(buf_reserve(b, room), room + 1, fmt, args);
		va_end(args);
		if (size <= (int)room) {
			buf_grew(b, MAX(size, 0));
			return;
		}
		room = size;
	}
}

void buf_end_line(struct buf *b)
{
	if (b->size && b->data[b->size - 1] != '\n')
		buf_add_char(b, '\n');
}

void buf_cut(struct buf *b, size_t size)
{
	if (size < b->size)
		b->data[b->size = size] = 0;
}

void buf_consume(struct buf *b, size_t size)
{
	if (size && size < b->size)
		memmove(b->data, b->data + size, b->size - size);
	buf_cut(b, b->size - MIN(size, b->size));
}

bool buf_eq(const struct buf *a, const struct buf *b)
{
	return a->size == b->size && memcmp(buf_str(a), buf_str(b), a->size) == 0;
}

const char *buf_str(const struct buf *b)
{
	return b->data ? b->data : "";
}

char *buf_take(struct buf *b)
{
	buf_reserve(b, 0);
	return TAKE(*b, (struct buf){ 0 }).data;
}

void drop_buf(struct buf *b)
{
	free(TAKE(*b, (struct buf){ 0 }).data);
}
