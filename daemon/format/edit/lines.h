/* Borrowed runs of bytes, and cutting one into lines. */
#pragma once

#include "common/buf.h"
#include "common/err.h"

/* Need not end in a NUL, and may hold one. `data` is never NULL. */
struct slice {
	const char *data;
	size_t size;
};

struct slice slice_of(const char *s);
struct slice slice_of_buf(const struct buf *b);
struct slice slice_part(struct slice s, size_t start, size_t end);
bool slice_eq(struct slice a, struct slice b);
bool slice_starts(struct slice s, const char *prefix);
bool slice_ends(struct slice s, const char *suffix);
/* Where `sought` first occurs at or after `from`; SIZE_MAX if it does not. Takes linear time. */
size_t slice_find(struct slice s, size_t from, struct slice sought);
/* Less the white space at its end, or at both ends. */
struct slice slice_trim_end(struct slice s);
struct slice slice_trim(struct slice s);
/* Less a leading UTF-8 byte order mark. */
struct slice slice_skip_bom(struct slice s);
/* Whether it starts with a UTF-16 byte order mark. */
bool slice_is_utf16(struct slice s);
/* Appends such a text as UTF-8. */
void slice_decode_utf16(struct slice s, struct buf *out);
/* Fails if so, with the remedy: text put into such a file as UTF-8 would ruin it. */
bool slice_check_not_utf16(struct slice s, struct err *e);
/* How many bytes a and b share at their start, and then how many more at their end. */
void slice_common(struct slice a, struct slice b, size_t *head, size_t *tail);

/* The offset where the line that holds `at` starts, and the offset just past its newline. */
size_t line_start(struct slice text, size_t at);
size_t line_end(struct slice text, size_t at);
/* The number, from 1, of the line that holds `at`. */
size_t line_number(struct slice text, size_t at);
/* Less its LF or CRLF. */
struct slice line_content(struct slice line);
/* Whether a text has carriage returns and no LF, so that those are what ends its lines. */
bool lines_end_in_cr(struct slice text);
void lines_cr_to_lf(struct buf *text);

/* The most lines that are worth splitting a text into: each costs memory, however short. */
enum { LINES_MAX = 4 << 20 };

/* Each line keeps its newline. */
struct lines {
	struct slice *items;
	size_t count;
};

bool lines_too_many(struct slice text);
struct lines lines_split(struct slice text);
void drop_lines(struct lines *l);
