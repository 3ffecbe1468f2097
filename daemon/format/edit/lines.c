/* Borrowed runs of bytes, and cutting one into lines. */
#include "daemon/format/edit/lines.h"

#include "common/mem.h"
#include "common/text.h"

#include <ctype.h>
#include <sys/param.h>
#include <uniconv.h>

struct slice slice_of(const char *s)
{
	return (struct slice){ s, strlen(s) };
}

struct slice slice_of_buf(const struct buf *b)
{
	return (struct slice){ buf_str(b), b->size };
}

struct slice slice_part(struct slice s, size_t start, size_t end)
{
	return (struct slice){ s.data + start, end - start };
}

bool slice_eq(struct slice a, struct slice b)
{
	return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

bool slice_starts(struct slice s, const char *prefix)
{
	size_t size = strlen(prefix);
	return s.size >= size && memcmp(s.data, prefix, size) == 0;
}

bool slice_ends(struct slice s, const char *suffix)
{
	size_t size = strlen(suffix);
	return s.size >= size && memcmp(s.data + s.size - size, suffix, size) == 0;
}

size_t slice_find(struct slice s, size_t from, struct slice sought)
{
	const char *at = from > s.size
				 ? NULL
				 : memmem(s.data + from, s.size - from, sought.data, sought.size);
	return at ? (size_t)(at - s.data) : SIZE_MAX;
}

struct slice slice_trim_end(struct slice s)
{
	return (struct slice){ s.data, text_trimmed_size(s.data, s.size) };
}

struct slice slice_trim(struct slice s)
{
	while (s.size && isspace((unsigned char)*s.data))
		s = slice_part(s, 1, s.size);
	return slice_trim_end(s);
}

struct slice slice_skip_bom(struct slice s)
{
	return slice_part(s, text_bom_size(s.data, s.size), s.size);
}

bool slice_is_utf16(struct slice s)
{
	return slice_starts(s, "\xFF\xFE") || slice_starts(s, "\xFE\xFF");
}

void slice_decode_utf16(struct slice s, struct buf *out)
{
	size_t size = 0;
	AUTO(mem)
	uint8_t *text = u8_conv_from_encoding("UTF-16", iconveh_question_mark, s.data, s.size, NULL,
					      NULL, &size);
	if (text)
		buf_add(out, text, size);
}

bool slice_check_not_utf16(struct slice s, struct err *e)
{
	return !slice_is_utf16(s) ||
	       fail(e, ERR_UNSUPPORTED, 0,
		    "it is UTF-16, which the file tools neither show nor edit; in `shell`, "
		    "`iconv -f UTF-16 -t UTF-8` gives its text");
}

void slice_common(struct slice a, struct slice b, size_t *head, size_t *tail)
{
	size_t most = MIN(a.size, b.size), front = 0, back = 0;
	while (front < most && a.data[front] == b.data[front])
		front++;
	while (front + back < most && a.data[a.size - back - 1] == b.data[b.size - back - 1])
		back++;
	*head = front;
	*tail = back;
}

size_t line_start(struct slice text, size_t at)
{
	const char *newline = memrchr(text.data, '\n', at);
	return newline ? newline + 1 - text.data : 0;
}

size_t line_end(struct slice text, size_t at)
{
	const char *newline = memchr(text.data + at, '\n', text.size - at);
	return newline ? (size_t)(newline + 1 - text.data) : text.size;
}

size_t line_number(struct slice text, size_t at)
{
	size_t number = 1;
	for (size_t i = 0; i < at; i++)
		number += text.data[i] == '\n';
	return number;
}

struct slice line_content(struct slice line)
{
	line.size -= slice_ends(line, "\r\n") ? 2 : slice_ends(line, "\n");
	return line;
}

bool lines_end_in_cr(struct slice text)
{
	return !memchr(text.data, '\n', text.size) && memchr(text.data, '\r', text.size);
}

void lines_cr_to_lf(struct buf *text)
{
	for (size_t i = 0; i < text->size; i++)
		if (text->data[i] == '\r')
			text->data[i] = '\n';
}

bool lines_too_many(struct slice text)
{
	return text.size > LINES_MAX && line_number(text, text.size) > LINES_MAX;
}

struct lines lines_split(struct slice text)
{
	struct lines l = { 0 };
	for (size_t at = 0, end; at < text.size; at = end) {
		end = line_end(text, at);
		*PUSH(l.items, l.count) = slice_part(text, at, end);
	}
	return l;
}

void drop_lines(struct lines *l)
{
	free(l->items);
	*l = (struct lines){ 0 };
}
