/* Styled text, and fitting it into rows.
 *
 * Styled text is valid UTF-8 whose only control characters are newlines, tabs, the styles below
 * and CURSOR_MARK. Whatever comes from outside enters it through add_visible or add_lines. */
#pragma once

#include "common/buf.h"

/* Each replaces the one before it. The terminal's own palette suits light and dark themes. */
#define PLAIN "\033[0m"
#define BOLD "\033[0;1m"
#define DIM "\033[0;2m"
#define RED "\033[0;31m"
#define GREEN "\033[0;32m"
#define YELLOW "\033[0;33m"
#define CYAN "\033[0;36m"
#define ACCENT "\033[0;1;36m"
#define NOTICE "\033[0;1;33m"
#define MARKED "\033[0;33;1m" /* spelled unlike NOTICE, so that layout_underline finds it */
#define ALARM "\033[0;1;7;31m"
#define CURSOR_MARK "\001"

struct margins {
	const char *first, *rest; /* styled text before the first row, and before the others */
	bool words;		  /* break at spaces, and drop them there */
};

/* Appends text from outside, keeping its newlines and tabs. NULL adds nothing. */
void add_lines(struct buf *out, const char *text);
/* The same for one line of explanation, in which paths under our home start with `~`. */
void add_shortened(struct buf *out, const char *text);

/* In columns, of text up to its first newline. */
size_t layout_width(const char *text);
/* Rows end with a newline, and carry no style from one to the next. */
void layout_wrap(struct buf *out, const char *text, size_t width, struct margins m);
/* One row, of text's first line, with an ellipsis if that is too wide. */
void layout_clip(struct buf *out, const char *text, size_t width);
/* Copies rows, with carets under whatever is MARKED, so that the mark needs no colour. */
void layout_underline(struct buf *out, const char *rows);
/* Copies text without its styles. */
void layout_strip(struct buf *out, const char *text);
void layout_repeat(struct buf *out, const char *piece, size_t count);

size_t layout_count(const char *rows);
/* What follows the first `count` rows. */
const char *layout_skip(const char *rows, size_t count);
/* The last `count` rows. */
const char *layout_tail(const char *rows, size_t count);
/* Copies up to `count` rows, among them the one with CURSOR_MARK. */
void layout_window(struct buf *out, const char *rows, size_t count);
