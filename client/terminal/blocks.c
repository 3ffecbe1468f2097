/* The rows that show a call. */
#include "client/terminal/blocks.h"

#include "client/hunk_header.h"
#include "client/say.h"
#include "client/terminal/layout.h"
#include "common/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define GUTTER DIM "  │ " PLAIN

enum { ROW_BYTES_MAX = 4096 };

enum diff_line { DIFF_OTHER, DIFF_FILE, DIFF_HUNK, DIFF_CONTEXT, DIFF_ADDED, DIFF_REMOVED };

/* The lines that are left of a hunk tell a removed `-- x` from a file's header. */
struct hunk {
	long old_left, new_left;
};

static enum diff_line classify(struct hunk *h, const char *line)
{
	if (str_after(line, "@@ ")) {
		struct hunk_header header = hunk_header_read(line);
		*h = (struct hunk){ header.before.count, header.after.count };
		return DIFF_HUNK;
	}
	if (h->old_left <= 0 && h->new_left <= 0)
		return str_after(line, "--- ") || str_after(line, "+++ ") ? DIFF_FILE : DIFF_OTHER;
	h->old_left -= *line == '-' || *line == ' ';
	h->new_left -= *line == '+' || *line == ' ';
	return *line == '+' ? DIFF_ADDED : *line == '-' ? DIFF_REMOVED : DIFF_CONTEXT;
}

static void add_tally(struct buf *out, const char *diff)
{
	size_t added = 0, removed = 0;
	struct hunk h = { 0 };
	for (; *diff; diff = layout_skip(diff, 1)) {
		enum diff_line kind = classify(&h, diff);
		added += kind == DIFF_ADDED;
		removed += kind == DIFF_REMOVED;
	}
	buf_printf(out, GREEN "  +%zu" RED " -%zu", added, removed);
}

void block_add_call(struct buf *out, const char *sign, json_object *call, size_t width)
{
	const char *status = json_str(call, "status"), *title = json_str(call, "title") ?: "";
	AUTO(buf) struct buf outcome = { 0 };
	if (status && !str_eq(status, "completed")) {
		buf_add_str(&outcome, RED);
		add_visible(&outcome, "  %s", status);
	} else if (json_int(call, "exit", 0)) {
		buf_printf(&outcome, RED "  exit %" PRId64, json_int(call, "exit", 0));
	} else if (json_str(call, "diff")) {
		add_tally(&outcome, json_str(call, "diff"));
	}
	AUTO(buf) struct buf line = { 0 };
	size_t size = MIN(strcspn(title, "\n"), ROW_BYTES_MAX);
	buf_printf(&line, "%s " BOLD, sign);
	add_visible(&line, "%s", json_str(call, "tool") ?: "");
	buf_add_str(&line, PLAIN " ");
	text_add_visible(&line, title, size, "\t");
	buf_add_str(&line, title[size] ? " …" : "");
	layout_clip(out, line.data, width - MIN(layout_width(buf_str(&outcome)), width / 2));
	buf_cut(out, out->size - 1);
	buf_printf(out, "%s" PLAIN "\n", buf_str(&outcome));
}

void block_add_output(struct buf *out, const char *output, size_t count, size_t width)
{
	size_t all = layout_count(output);
	AUTO(buf) struct buf line = { 0 };
	if (all > count) {
		buf_printf(&line, GUTTER DIM "… %zu earlier lines", all - count + 1);
		layout_clip(out, line.data, width);
		output = layout_tail(output, count - 1);
	}
	for (; *output; output = layout_skip(output, 1)) {
		size_t size = strcspn(output, "\n");
		size -= size && output[size - 1] == '\r';
		buf_cut(&line, 0);
		if (count == SIZE_MAX) {
			text_add_visible(&line, output, size, "\t");
			buf_add_char(&line, '\n');
			layout_wrap(out, line.data, width,
				    (struct margins){ GUTTER, GUTTER, false });
		} else {
			buf_add_str(&line, GUTTER DIM);
			text_add_visible(&line, output, MIN(size, ROW_BYTES_MAX), "\t");
			layout_clip(out, line.data, width);
		}
	}
}

const char *block_diff_body(const char *diff)
{
	const char *body = layout_skip(diff, 2);
	struct hunk h = { 0 };
	for (const char *line = diff; *line; line = layout_skip(line, 1))
		if ((classify(&h, line) == DIFF_FILE) != (line < body))
			return diff;
	return body;
}

/* A file's last line that has no line end, or the remark that says so. */
static bool is_unended(const char *line)
{
	return *line == '\\' || *layout_skip(line, 1) == '\\';
}

/* Whether every line of text in a diff ends in CRLF, so that marking those would tell nothing. */
static bool is_all_crlf(const char *diff)
{
	for (struct hunk h = { 0 }; *diff; diff = layout_skip(diff, 1)) {
		size_t size = strcspn(diff, "\n");
		if (classify(&h, diff) >= DIFF_CONTEXT && !is_unended(diff) &&
		    (!size || diff[size - 1] != '\r'))
			return false;
	}
	return true;
}

void block_add_diff(struct buf *out, const char *diff, size_t count, size_t width)
{
	static const char *const styles[] = {
		[DIFF_OTHER] = DIM,	[DIFF_FILE] = BOLD,   [DIFF_HUNK] = CYAN,
		[DIFF_CONTEXT] = PLAIN, [DIFF_ADDED] = GREEN, [DIFF_REMOVED] = RED,
	};
	struct hunk h = { 0 };
	bool crlf = is_all_crlf(diff);
	for (; *diff && count; diff = layout_skip(diff, 1), count--) {
		AUTO(buf) struct buf line = { 0 };
		enum diff_line kind = classify(&h, diff);
		size_t size = strcspn(diff, "\n");
		size -= crlf && kind >= DIFF_CONTEXT && !is_unended(diff);
		buf_add_str(&line, styles[kind]);
		text_add_visible(&line, diff, size, "\t");
		layout_wrap(out, line.data, width,
			    (struct margins){ GUTTER, DIM "  │ ↪" PLAIN, false });
	}
	if (*diff)
		buf_printf(out, GUTTER DIM "… %zu more lines; /diff shows all" PLAIN "\n",
			   layout_count(diff));
}

void block_add_todos(struct buf *out, json_object *todos, size_t width)
{
	JSON_EACH (todo, todos) {
		bool done = str_eq(json_str(todo, "status"), "completed");
		bool current = str_eq(json_str(todo, "status"), "in_progress");
		AUTO(buf) struct buf line = { 0 };
		buf_add_str(&line, done ? DIM "[x] " : current ? ACCENT "[>] " : "[ ] ");
		add_visible(&line, "%s", json_str(todo, "content") ?: "");
		layout_wrap(out, line.data, width, (struct margins){ GUTTER, GUTTER "    ", true });
	}
}
