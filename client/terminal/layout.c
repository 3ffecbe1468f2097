/* Styled text, and fitting it into rows. */
#include "client/terminal/layout.h"

#include "common/text.h"

#include <sys/param.h>
#include <unistr.h>
#include <uniwidth.h>

enum { TAB_WIDTH = 4, WIDTH_MIN = 2 };

/* A character or a style. */
struct unit {
	size_t size, width;
};

static struct unit unit_at(const char *at)
{
	if (*at == '\033')
		return (struct unit){ strchrnul(at, 'm') + 1 - at, 0 };
	if (*at == '\t')
		return (struct unit){ 1, TAB_WIDTH };
	ucs4_t c;
	int size = u8_mbtouc(&c, (const uint8_t *)at, strnlen(at, 4));
	int width = uc_width(c, "UTF-8");
	return (struct unit){ size, MAX(width, 0) };
}

static bool ends_line(const char *at)
{
	return !*at || *at == '\n';
}

void add_lines(struct buf *out, const char *text)
{
	if (text)
		text_add_visible(out, text, strlen(text), "\n\t");
}

void add_shortened(struct buf *out, const char *text)
{
	const char *home = getenv("HOME") ?: "";
	while (*text) {
		const char *rest = strlen(home) > 1 ? str_after(text, home) : NULL;
		if (rest && (*rest == '/' || !*rest)) {
			buf_add_char(out, '~');
			text = rest;
		}
		size_t size = strcspn(text, " ");
		size += strspn(text + size, " ");
		text_add_visible(out, text, size, "");
		text += size;
	}
}

size_t layout_width(const char *text)
{
	size_t width = 0;
	for (; !ends_line(text); text += unit_at(text).size)
		width += unit_at(text).width;
	return width;
}

/* Where a row that starts at `at` must end. The cursor needs a column to stand in. */
static const char *row_end(const char *at, size_t room, bool words)
{
	const char *space = NULL;
	bool began = false;
	for (size_t used = 0; !ends_line(at);) {
		struct unit u = unit_at(at);
		if (words && *at == ' ' && began)
			space = at;
		if (used && used + u.width + (*at == *CURSOR_MARK) > room)
			return space ?: at;
		began |= u.width && *at != ' ';
		used += u.width;
		at += u.size;
	}
	return at;
}

/* *style is the one in force, or NULL, before and after. */
static void add_run(struct buf *out, const char *at, const char *end, const char **style)
{
	if (*style)
		buf_add(out, *style, unit_at(*style).size);
	for (size_t size; at < end; at += size) {
		size = unit_at(at).size;
		if (*at == '\033')
			*style = str_after(at, PLAIN) ? NULL : at;
		if (*at == '\t')
			layout_repeat(out, " ", TAB_WIDTH);
		else
			buf_add(out, at, size);
	}
	if (*style)
		buf_add_str(out, PLAIN);
}

void layout_wrap(struct buf *out, const char *text, size_t width, struct margins m)
{
	const char *style = NULL;
	for (const char *margin = m.first ?: ""; *text; margin = m.rest ?: "") {
		size_t taken = layout_width(margin);
		const char *end = row_end(text, MAX(width, taken + WIDTH_MIN) - taken, m.words);
		buf_add_str(out, margin);
		add_run(out, text, end, &style);
		buf_add_char(out, '\n');
		end += m.words ? strspn(end, " ") : 0;
		text = end + (*end == '\n');
	}
}

void layout_clip(struct buf *out, const char *text, size_t width)
{
	const char *style = NULL, *end = row_end(text, width, false);
	bool whole = ends_line(end);
	add_run(out, text, whole ? end : row_end(text, width - 1, false), &style);
	buf_add_str(out, whole ? "\n" : "…\n");
}

void layout_underline(struct buf *out, const char *rows)
{
	for (const char *next; *rows; rows = next) {
		next = layout_skip(rows, 1);
		buf_add(out, rows, next - rows);
		if (!memmem(rows, next - rows, MARKED, strlen(MARKED)))
			continue;
		buf_add_str(out, YELLOW);
		bool marked = false;
		for (const char *at = rows; !ends_line(at); at += unit_at(at).size) {
			if (*at == '\033')
				marked = str_after(at, MARKED);
			layout_repeat(out, marked ? "^" : " ", unit_at(at).width);
		}
		buf_add_str(out, PLAIN "\n");
	}
}

void layout_strip(struct buf *out, const char *text)
{
	while (*text) {
		size_t size = strcspn(text, "\033");
		buf_add(out, text, size);
		text += size + (text[size] ? unit_at(text + size).size : 0);
	}
}

void layout_repeat(struct buf *out, const char *piece, size_t count)
{
	while (count--)
		buf_add_str(out, piece);
}

const char *layout_skip(const char *rows, size_t count)
{
	for (; *rows && count; count--)
		rows = text_next_line(rows);
	return rows;
}

size_t layout_count(const char *rows)
{
	size_t count = 0;
	for (; *rows; rows = layout_skip(rows, 1))
		count++;
	return count;
}

const char *layout_tail(const char *rows, size_t count)
{
	size_t all = layout_count(rows);
	return layout_skip(rows, all - MIN(all, count));
}

void layout_window(struct buf *out, const char *rows, size_t count)
{
	const char *first = layout_tail(rows, count), *cursor = strchrnul(rows, *CURSOR_MARK);
	if (cursor < first) {
		const char *newline = memrchr(rows, '\n', cursor - rows);
		first = newline ? newline + 1 : rows;
	}
	buf_add(out, first, layout_skip(first, count) - first);
}
