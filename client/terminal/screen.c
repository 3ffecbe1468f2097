/* Drawing within the terminal's own scrollback. */
#include "client/terminal/screen.h"

#include "client/terminal/tty.h"
#include "common/file.h"

#include <sys/ioctl.h>
#include <sys/param.h>

enum { DEFAULT_COLUMNS = 80, DEFAULT_ROWS = 24, SIZE_MIN = 4 };

#define BEGIN_FRAME "\033[?2026h"
#define END_FRAME "\033[?2026l"
/* From the second column: tmux saves the screen as history when all of it is erased at once. */
#define ERASE_BELOW "\r\033[C\033[J\r\033[K"

static struct {
	size_t columns, rows;
	bool styled, gap, bell, clear, resized;
	struct buf printed;
	struct buf live; /* what the terminal shows now */
} screen;

void screen_measure(void)
{
	struct winsize size = { 0 };
	ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
	screen.columns = MAX(size.ws_col ?: DEFAULT_COLUMNS, SIZE_MIN);
	screen.rows = MAX(size.ws_row ?: DEFAULT_ROWS, SIZE_MIN);
	screen.resized = true;
	const char *no_color = getenv("NO_COLOR");
	screen.styled = !tty_is_dumb() && !(no_color && *no_color);
}

size_t screen_width(void)
{
	return screen.columns - tty_is_dumb(); /* which may wrap as soon as a row is full */
}

size_t screen_height(void)
{
	return screen.rows - 1;
}

bool screen_has_styles(void)
{
	return screen.styled;
}

static void add_styled(struct buf *out, const char *text)
{
	(screen.styled ? buf_add_str : layout_strip)(out, text);
}

void screen_print(const char *rows)
{
	if (*rows)
		screen.gap = str_eq(rows, "\n") || str_ends(rows, "\n\n");
	add_styled(&screen.printed, rows);
}

void screen_say(const char *sign, const char *text)
{
	AUTO(buf) struct buf rows = { 0 };
	layout_wrap(&rows, text, screen_width(), (struct margins){ sign, "  ", .words = true });
	screen_print(buf_str(&rows));
}

void screen_gap(void)
{
	if (!screen.gap)
		screen_print("\n");
}

bool screen_ends_with_gap(void)
{
	return screen.gap;
}

void screen_bell(void)
{
	screen.bell = true;
}

void screen_clear(void)
{
	screen.clear = !tty_is_dumb();
}

/* Cuts rows off at the cursor. */
static void keep_before_cursor(struct buf *rows)
{
	buf_cut(rows, strcspn(buf_str(rows), CURSOR_MARK));
}

static const char *last_line(const struct buf *rows)
{
	const char *newline = strrchr(buf_str(rows), '\n');
	return newline ? newline + 1 : buf_str(rows);
}

/* Counts as terminals do that wrap their rows anew when they get narrower. */
static void add_erasure(struct buf *out)
{
	keep_before_cursor(&screen.live);
	const char *last = last_line(&screen.live);
	size_t up = layout_width(last) / screen.columns;
	for (const char *row = buf_str(&screen.live); row < last; row = layout_skip(row, 1))
		up += MAX(howmany(layout_width(row), screen.columns), 1);
	if (up)
		buf_printf(out, "\033[%zuA", up);
	buf_add_str(out, TAKE(screen.clear, false) ? "\033[H\033[2J" : ERASE_BELOW);
}

static void add_frame(struct buf *out, const struct buf *live)
{
	buf_add_str(out, BEGIN_FRAME);
	add_erasure(out);
	buf_add_str(out, buf_str(&screen.printed));
	AUTO(buf) struct buf before = { 0 };
	buf_add_str(&before, buf_str(live));
	keep_before_cursor(&before);
	buf_add_str(out, buf_str(&before));
	if (before.size < live->size) {
		const char *after = live->data + before.size + 1;
		size_t up = layout_count(after) - 1, right = layout_width(last_line(&before));
		buf_add(out, after, strlen(after) - 1);
		buf_printf(out, up ? "\r\033[%zuA" : "\r", up);
		if (right)
			buf_printf(out, "\033[%zuC", right);
	}
	buf_add_str(out, END_FRAME);
}

/* All that it can do is return to the start of the row, and write over it. */
static void add_dumb_frame(struct buf *out, struct buf *live)
{
	keep_before_cursor(live);
	buf_consume(live, last_line(live) - buf_str(live));
	const char *more = str_after(buf_str(live), buf_str(&screen.live));
	if (screen.live.size && (!more || screen.printed.size)) {
		buf_add_char(out, '\r');
		layout_repeat(out, " ", layout_width(screen.live.data));
		buf_add_char(out, '\r');
		more = NULL;
	}
	buf_add_str(out, buf_str(&screen.printed));
	buf_add_str(out, more ?: buf_str(live));
}

void screen_draw(const char *live)
{
	AUTO(buf) struct buf window = { 0 };
	AUTO(buf) struct buf next = { 0 };
	AUTO(buf) struct buf out = { 0 };
	layout_window(&window, live, screen_height());
	add_styled(&next, buf_str(&window));
	if (tty_is_dumb())
		add_dumb_frame(&out, &next);
	else if (TAKE(screen.resized, false) || screen.clear || screen.printed.size ||
		 !str_eq(buf_str(&next), buf_str(&screen.live)))
		add_frame(&out, &next);
	if (TAKE(screen.bell, false))
		buf_add_char(&out, '\a');
	drop_buf(&screen.printed);
	drop_buf(&screen.live);
	screen.live = TAKE(next, (struct buf){ 0 });
	file_write_all(STDOUT_FILENO, out.data, out.size);
}
