/* A reply that arrives in pieces. */
#include "client/terminal/prose.h"

#include "client/terminal/layout.h"

enum { PREVIEW_MAX = 16 << 10, FENCE_MIN = 3 };

static void render(const struct prose *p, size_t from, size_t to, struct markdown_look look,
		   struct buf *rows)
{
	AUTO(buf) struct buf block = { 0 };
	AUTO(buf) struct buf made = { 0 };
	if (p->reopen.size)
		buf_printf(&block, "%s\n", p->reopen.data);
	buf_add(&block, buf_str(&p->source) + from, to - from);
	markdown_add(&made, buf_str(&block), block.size, look);
	if (made.size)
		buf_printf(rows, "%s%s", p->gap ? "\n" : "", made.data);
}

static void settle(struct prose *p, size_t end, bool gap, struct markdown_look look,
		   struct buf *rows)
{
	size_t before = rows->size;
	render(p, TAKE(p->done, end), end, look, rows);
	p->gap = gap || (p->gap && rows->size == before);
	p->gap &= p->done > strspn(buf_str(&p->source), " \r\n");
	buf_cut(&p->reopen, 0);
	buf_add_str(&p->reopen, buf_str(&p->fence));
}

/* The number of fence marks that `at` starts with, or 0. */
static size_t fence_size(const char *at)
{
	size_t size = strspn(at, *at == '~' ? "~" : "`");
	bool is_span = *at == '`' && at[size + strcspn(at + size, "`\n")] == '`';
	return size >= FENCE_MIN && !is_span ? size : 0;
}

static bool is_blank(const char *line)
{
	return line[strspn(line, " \t\r")] == '\n';
}

static void scan_code(struct prose *p, const char *line, struct markdown_look look,
		      struct buf *rows)
{
	size_t indent = strspn(line, " "), opener_indent = strspn(p->fence.data, " ");
	bool closes = indent < opener_indent + 4 &&
		      str_after(line + indent, p->fence.data + opener_indent) &&
		      is_blank(line + indent + fence_size(line + indent));
	if (closes)
		buf_cut(&p->fence, 0);
	if (!opener_indent && (closes || !is_blank(line)))
		settle(p, p->scanned, closes, look, rows);
}

static bool is_item(const char *line)
{
	size_t digits = strspn(line, "0123456789");
	return line[digits] && strchr(digits ? ".)" : "-*+", line[digits]) &&
	       line[digits + 1] == ' ';
}

/* An indented line may belong to a list above it, so only the others can begin a block. */
static void scan_line(struct prose *p, const char *line, struct markdown_look look,
		      struct buf *rows)
{
	size_t indent = strspn(line, " \t"), marks = fence_size(line + indent);
	bool after_blank = TAKE(p->after_blank, is_blank(line));
	if (!indent && !p->after_blank) {
		/* Items that are all `1.` get their numbers only together. */
		bool next_item = p->in_list && is_item(line) && !str_after(line, "1.");
		if (after_blank || marks || next_item)
			settle(p, line - p->source.data, after_blank || marks, look, rows);
		p->in_list = is_item(line);
	}
	if (marks)
		buf_add(&p->fence, line, indent + marks);
}

void prose_add(struct prose *p, size_t offset, const char *piece, struct markdown_look look,
	       struct buf *rows)
{
	p->torn |= offset != p->source.size;
	size_t searched = p->source.size;
	buf_add_str(&p->source, piece);
	for (const char *end; !p->torn && (end = strchr(buf_str(&p->source) + searched, '\n'));) {
		searched = end + 1 - p->source.data;
		const char *line = p->source.data + TAKE(p->scanned, searched);
		(p->fence.size ? scan_code : scan_line)(p, line, look, rows);
	}
}

void prose_preview(const struct prose *p, struct markdown_look look, size_t count, struct buf *rows)
{
	AUTO(buf) struct buf made = { 0 };
	AUTO(buf) struct buf fitted = { 0 };
	size_t size = p->source.size;
	render(p, size - p->done > PREVIEW_MAX ? size - PREVIEW_MAX : p->done, size, look, &made);
	layout_wrap(&fitted, layout_tail(buf_str(&made), count), look.width, (struct margins){ 0 });
	buf_add_str(rows, layout_tail(buf_str(&fitted), count));
}

void prose_finish(struct prose *p, const char *whole, struct markdown_look look, struct buf *rows)
{
	if (strncmp(whole, buf_str(&p->source), p->done) != 0)
		drop_prose(p);
	buf_cut(&p->source, 0);
	buf_add_str(&p->source, whole);
	render(p, p->done, p->source.size, look, rows);
	drop_prose(p);
}

void drop_prose(struct prose *p)
{
	drop_buf(&p->source);
	drop_buf(&p->fence);
	drop_buf(&p->reopen);
	*p = (struct prose){ 0 };
}
