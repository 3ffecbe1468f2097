/* The `read` tool: a page of a text file, or an image. */
#include "common/file.h"
#include "common/image.h"
#include "common/mem.h"
#include "common/text.h"
#include "daemon/call/masking.h"
#include "daemon/files/pinned.h"
#include "daemon/files/seen.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>

enum {
	PAGE_LINES = 2000,
	PAGE_BYTES = TOOL_OUTPUT_MAX - 512,
	LINE_BYTES = 8000,
	CHUNK_SIZE = 64 << 10,
	SNIFFED = 8000,
};

struct page {
	struct buf *out;
	int64_t first, limit; /* which lines are wanted */
	int64_t number;	      /* of the line being read */
	struct buf line;      /* its first bytes, if it is wanted */
	size_t line_size;
	bool full;
	const struct secrets *secrets;
	bool lifted; /* the user lets the file be shown unmasked */
};

static bool is_binary(struct slice head)
{
	return memchr(head.data, 0, MIN(head.size, SNIFFED));
}

static bool read_image(struct call *c, int fd, const char *type, struct buf *data, struct err *e)
{
	if (!file_read_fd(fd, IMAGE_MAX - data->size, data, e))
		return e->kind == ERR_TOO_LARGE &&
		       fail(e, ERR_TOO_LARGE, 0,
			    "the image is over %d KiB, more than models take; read a smaller copy",
			    IMAGE_MAX >> 10);
	c->images = json_object_new_array();
	json_push(c->images, image_part(data->data, data->size));
	buf_printf(&c->output, "[%s, %zu bytes]", type, data->size);
	return true;
}

static bool check_text(struct slice head, struct err *e)
{
	return slice_check_not_utf16(head, e) &&
	       (!is_binary(head) ||
		fail(e, ERR_UNSUPPORTED, 0,
		     "it is a binary file, and not a PNG, JPEG, GIF or WebP image"));
}

static void end_line(struct page *p)
{
	struct slice text = line_content(slice_of_buf(&p->line));
	size_t mark = p->out->size;
	bool cut = p->line_size > p->line.size;
	buf_printf(p->out, "%" PRId64 "\t", p->number);
	text_add_valid(p->out, text.data, cut ? text_whole(text.data, text.size) : text.size);
	if (cut)
		buf_printf(p->out, " [cut: the line has %zu bytes]", p->line_size);
	buf_add_char(p->out, '\n');
	p->full = p->out->size > PAGE_BYTES;
	if (p->full)
		buf_cut(p->out, mark);
	else
		p->number++;
	buf_cut(&p->line, p->line_size = 0);
}

/* Passes over the lines before the first that is wanted, and returns where it stopped. */
static size_t skip_lines(struct page *p, struct slice text, size_t at)
{
	while (at < text.size && p->number < p->first) {
		at = line_end(text, at);
		p->line_size = text.data[at - 1] != '\n';
		p->number += !p->line_size;
	}
	return at;
}

/* Passes over what is cut from a long line, up to its newline, and returns where it stopped. */
static size_t skip_overflow(struct page *p, struct slice text, size_t at)
{
	if (p->line.size < LINE_BYTES)
		return at;
	const char *newline = memchr(text.data + at, '\n', text.size - at);
	size_t end = newline ? (size_t)(newline - text.data) : text.size;
	p->line_size += end - at;
	return end;
}

static void take_lines(struct page *p, struct slice chunk)
{
	for (size_t at = 0, end; at < chunk.size && !p->full; at = end) {
		if ((p->full = p->number - p->first >= p->limit))
			break;
		end = line_end(chunk, at);
		buf_add(&p->line, chunk.data + at, MIN(end - at, LINE_BYTES - p->line.size));
		p->line_size += end - at;
		if (chunk.data[end - 1] == '\n')
			end_line(p);
	}
}

/* Takes text[from, to), masked before it is cut into lines and pages. Returns where it stopped. */
static size_t take_chunk(struct page *p, struct slice text, size_t from, size_t to)
{
	AUTO(buf) struct buf masked = { 0 };
	from = skip_lines(p, slice_part(text, 0, to), from);
	from = skip_overflow(p, slice_part(text, 0, to), from);
	if (!p->lifted && from < to)
		to = mask_range(p->secrets, text, from, to, &masked);
	take_lines(p, p->lifted ? slice_part(text, from, to) : slice_of_buf(&masked));
	return to;
}

/* Fills data up to `size` bytes, or to the end of the file. */
static bool fill(int fd, struct buf *data, size_t size, struct err *e)
{
	for (ssize_t got = 1; got && data->size < size; buf_grew(data, got)) {
		size_t room = size - data->size;
		if ((got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(data, room), room))) < 0)
			return fail(e, ERR_IO, errno, "cannot read");
	}
	return true;
}

static bool end_page(struct page *p, struct err *e)
{
	int64_t total = p->number - !p->line_size;
	if (!p->full && p->first > MAX(total, 1))
		return fail(e, ERR_INVALID, 0,
			    "offset %" PRId64 " is past the end: it has %" PRId64 " lines",
			    p->first, total);
	if (!p->full && p->line_size)
		end_line(p);
	if (p->full)
		buf_printf(p->out, "[There is more: continue with offset %" PRId64 "]\n",
			   p->number);
	else if (!total)
		buf_add_str(p->out, "[The file is empty]\n");
	return true;
}

static bool read_page(struct call *c, int fd, struct buf *data, struct err *e)
{
	const struct pinned *file = c->state;
	struct page p = { .out = &c->output,
			  .first = json_int(c->input, "offset", 1) ?: 1,
			  .limit = json_int(c->input, "limit", 0) ?: PAGE_LINES,
			  .number = 1,
			  .secrets = c->secrets,
			  .lifted = masking_is_lifted(c, json_str(c->input, "filePath"),
						      file->path) };
	bool going = true, cr_only = lines_end_in_cr(slice_of_buf(data));
	/* On each side of the chunk that is taken, data holds the context that masking needs. */
	for (size_t at = text_bom_size(data->data, data->size); going && !p.full;) {
		size_t wanted = at + CHUNK_SIZE + MASK_CONTEXT;
		going = c->cancelled ? fail(e, ERR_CONFLICT, 0, "interrupted")
				     : fill(fd, data, wanted, e);
		if (at == data->size)
			break;
		if (cr_only)
			lines_cr_to_lf(data);
		at = take_chunk(&p, slice_of_buf(data), at, MIN(at + CHUNK_SIZE, data->size));
		size_t behind = at - MIN(at, MASK_CONTEXT);
		buf_consume(data, behind);
		at -= behind;
	}
	c->output_cleared = going = going && end_page(&p, e);
	drop_buf(&p.line);
	return going;
}

static bool read_content(struct call *c, int fd, const struct stat *st, struct err *e)
{
	const struct pinned *p = c->state;
	AUTO(buf) struct buf data = { 0 };
	/* Some files, as in sysfs, claim a size that is not theirs. */
	if (!fill(fd, &data, MIN(MAX(st->st_size, SNIFFED), SEEN_CONTENT_MAX), e))
		return false;
	struct slice head = slice_of_buf(&data);
	struct version version = seen_version(st, head);
	/* Text, too, may start with the letters GIF89a. */
	const char *type = is_binary(head) ? image_mime(head.data, head.size) : NULL;
	if (type ? !read_image(c, fd, type, &data, e)
		 : !check_text(head, e) || !read_page(c, fd, &data, e))
		return false;
	seen_mark(c->session.text, p->path, &version);
	return true;
}

static bool work(struct call *c, struct err *e)
{
	const struct pinned *p = c->state;
	AUTO(fd) int fd = -1;
	struct stat st;
	if (!pinned_open(p, O_RDONLY, &fd, &st, e) ||
	    (c->verdict.action == ACTION_ASK && !pinned_check_same(p, &st, e)))
		return false;
	return read_content(c, fd, &st, e) || fail_in(e, "%s", p->path);
}

static bool plan(struct call *c, struct err *e)
{
	struct pinned *p;
	if (!call_pin(c, json_str(c->input, "filePath"), PIN_READ, &p, e))
		return false;
	c->state = p;
	c->title = xstrdup(pinned_title(p));
	return true;
}

static const struct param params[] = {
	{ "filePath", PARAM_STRING, true, .description = FILE_PATH_HELP },
	{ "offset", PARAM_INTEGER, .description = "The first line, counted from 1" },
	{ "limit", PARAM_INTEGER, .description = "How many lines; 2000 by default" },
	{ 0 },
};

const struct tool tool_read = {
	.name = "read",
	.permission = "read",
	.description =
		"Read a text file, each line after its number and a tab, or look at an image.",
	.params = params,
	.reads_only = true,
	.plan = plan,
	.run_off_loop = work,
};
