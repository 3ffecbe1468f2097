/* The rows that show a call. */
#include "client/terminal/blocks.h"

#include "client/say.h"
#include "client/terminal/layout.h"
#include "common/mem.h"
#include "common/text.h"

#include <inttypes.h>
#include <sys/param.h>

#define GUTTER DIM "  │ " PLAIN

enum { ROW_BYTES_MAX = 4096 };

static void add_tally(struct buf *out, json_object *hunks)
{
	size_t added = 0, removed = 0;
	JSON_EACH (hunk, hunks)
		JSON_EACH (line, json_at(hunk, "lines")) {
			char sign = *(json_object_get_string(line) ?: "");
			added += sign == '+';
			removed += sign == '-';
		}
	buf_printf(out, GREEN "  +%zu" RED " -%zu", added, removed);
}

void block_add_call(struct buf *out, const char *sign, const struct call_facts *c, size_t width)
{
	const char *title = c->title;
	AUTO(buf) struct buf outcome = { 0 };
	if (c->status && !c->completed) {
		buf_add_str(&outcome, RED);
		add_visible(&outcome, "  %s", c->status);
	} else if (c->exit) {
		buf_printf(&outcome, RED "  exit %d", c->exit);
	} else if (c->hunks) {
		add_tally(&outcome, c->hunks);
	}
	AUTO(buf) struct buf line = { 0 };
	size_t size = MIN(strcspn(title, "\n"), ROW_BYTES_MAX);
	buf_printf(&line, "%s " BOLD, sign);
	add_visible(&line, "%s", c->tool);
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

/* Whether every line end in a diff is CRLF, so that marking those would tell nothing. */
static bool is_all_crlf(json_object *hunks)
{
	JSON_EACH (hunk, hunks)
		JSON_EACH (item, json_at(hunk, "lines")) {
			const char *line = json_object_get_string(item) ?: "";
			if (str_ends(line, "\n") && !str_ends(line, "\r\n"))
				return false;
		}
	return true;
}

static bool is_same_file(json_object *a, json_object *b)
{
	return str_eq(json_str(a, "oldPath") ?: "", json_str(b, "oldPath") ?: "") &&
	       str_eq(json_str(a, "newPath") ?: "", json_str(b, "newPath") ?: "");
}

struct diff_rows {
	struct buf *out;
	size_t width, lines, lines_max;
};

static void add_diff_line(struct diff_rows *d, const char *style, const char *text, size_t size)
{
	if (d->lines++ >= d->lines_max)
		return;
	AUTO(buf) struct buf line = { 0 };
	buf_add_str(&line, style);
	text_add_visible(&line, text, size, "\t");
	layout_wrap(d->out, line.data, d->width,
		    (struct margins){ GUTTER, DIM "  │ ↪" PLAIN, false });
}

static void add_name(struct diff_rows *d, const char *sign, const char *side, const char *path)
{
	path = path ?: "/dev/null";
	AUTO(mem) char *line = xformat("%s %s%s", sign, *path == '/' ? "" : side, path);
	add_diff_line(d, BOLD, line, strlen(line));
}

static void add_hunk(struct diff_rows *d, json_object *hunk, const char *line_end)
{
	static const char unended[] = "\\ No newline at end of file";
	AUTO(mem)
	char *header = xformat("@@ -%" PRId64 ",%" PRId64 " +%" PRId64 ",%" PRId64 " @@",
			       json_int(hunk, "oldStart", 0), json_int(hunk, "oldLines", 0),
			       json_int(hunk, "newStart", 0), json_int(hunk, "newLines", 0));
	add_diff_line(d, CYAN, header, strlen(header));
	JSON_EACH (item, json_at(hunk, "lines")) {
		const char *line = json_object_get_string(item) ?: "";
		bool ended = str_ends(line, line_end);
		add_diff_line(d,
			      *line == '+'   ? GREEN
			      : *line == '-' ? RED
					     : PLAIN,
			      line, strlen(line) - (ended ? strlen(line_end) : 0));
		if (!ended)
			add_diff_line(d, DIM, unended, strlen(unended));
	}
}

void block_add_diff(struct buf *out, json_object *hunks, bool named, size_t count, size_t width)
{
	struct diff_rows d = { out, width, .lines_max = count };
	const char *line_end = is_all_crlf(hunks) ? "\r\n" : "\n";
	JSON_EACH (hunk, hunks)
		named |= !is_same_file(hunk, json_object_array_get_idx(hunks, 0));
	json_object *previous = NULL;
	JSON_EACH (hunk, hunks) {
		const char *remark = json_str(hunk, "remark");
		if (!is_same_file(hunk, TAKE(previous, hunk)) && named) {
			add_name(&d, "---", "a/", json_str(hunk, "oldPath"));
			add_name(&d, "+++", "b/", json_str(hunk, "newPath"));
		}
		if (remark)
			add_diff_line(&d, DIM, remark, strlen(remark));
		if (json_at(hunk, "lines"))
			add_hunk(&d, hunk, line_end);
	}
	if (d.lines > count)
		buf_printf(out, GUTTER DIM "… %zu more lines; /diff shows all" PLAIN "\n",
			   d.lines - count);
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
