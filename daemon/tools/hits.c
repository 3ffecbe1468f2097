/* Reading ripgrep's output into a bounded, sorted result. */
#include "daemon/tools/hits.h"

#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/edit/lines.h"
#include "daemon/file_names.h"
#include "daemon/tools/tool.h"
#include "daemon/tools/witness.h"

#include <sys/param.h>

enum {
	HITS_MAX = 1000,
	HITS_BYTES = TOOL_OUTPUT_MAX - 512,
	CHECKED_MAX = 400, /* bytes of a line: short of where ripgrep cuts one and adds a remark */
};

struct hit {
	char *text;
	size_t name_size, order;
	char *name;	  /* as it is on disk */
	struct buf start; /* the line's first bytes, and where they are */
	size_t offset;
};

static bool is_shown(struct hits *h, const char *name)
{
	if (!str_eq(name, buf_str(&h->last_name))) {
		buf_cut(&h->last_name, 0);
		buf_add_str(&h->last_name, name);
		h->last_shown = pinned_shows(h->root, name, false, h->with_lines);
	}
	return h->last_shown;
}

/* Takes what a line has up to and including its first colon. */
static struct slice cut_field(struct slice *line)
{
	size_t size = slice_find(*line, 0, slice_of(":")) + 1;
	struct slice field = slice_part(*line, 0, size);
	*line = slice_part(*line, size, line->size);
	return field;
}

static void add(struct hits *h, const char *name, struct slice line)
{
	const char *root = pinned_title(h->root);
	bool one_file = *h->root->rest;
	name = str_after(name, "./") ?: name;
	if (!one_file && !is_shown(h, name))
		return;
	AUTO(mem) char *path = one_file ? xstrdup(root) : path_clean(root, name);
	AUTO(buf) struct buf text = { 0 };
	file_name_show(&text, path);
	size_t name_size = text.size;
	struct slice number = cut_field(&line), offset = cut_field(&line);
	if (h->with_lines)
		buf_printf(&text, ":%.*s", (int)number.size, number.data);
	text_add_valid(&text, line.data, line.size);
	h->size += text.size + 1;
	h->full = h->count == HITS_MAX || h->size > HITS_BYTES;
	if (!h->full) {
		struct hit hit = { buf_take(&text), name_size, h->count, xstrdup(name),
				   .offset = strtoull(offset.data, NULL, 10) };
		buf_add(&hit.start, line.data, MIN(line.size, CHECKED_MAX));
		*PUSH(h->items, h->count) = hit;
	}
}

/* A line with no NUL is ripgrep's notice of a binary file, or the start of a name that holds a
 * newline. The rest of such a name could pass for another file's, so its record is dropped. */
static void take_line(struct hits *h, struct slice line)
{
	size_t name_size = strnlen(line.data, line.size);
	if (name_size == line.size)
		h->name_broken |= slice_find(line, 0, slice_of("(found \"\\0\" byte")) == SIZE_MAX;
	else if (!TAKE(h->name_broken, false))
		add(h, line.data, line_content(slice_part(line, name_size + 1, line.size)));
}

void hits_take(struct hits *h, const char *data, size_t size)
{
	if (h->full)
		return;
	buf_add(&h->unread, data, size);
	const char *at = h->unread.data, *limit = at + h->unread.size;
	for (const char *end; !h->full && (end = memchr(at, h->with_lines ? '\n' : 0, limit - at));
	     at = end + 1) {
		if (h->with_lines)
			take_line(h, (struct slice){ at, end + 1 - at });
		else
			add(h, at, slice_of(""));
	}
	buf_consume(&h->unread, at - h->unread.data);
}

static int by_name(const void *left, const void *right)
{
	const struct hit *a = left, *b = right;
	int order = memcmp(a->text, b->text, MIN(a->name_size, b->name_size));
	return order ?: (int)(a->name_size - b->name_size) ?: (int)(a->order - b->order);
}

void hits_show(struct hits *h, struct buf *out)
{
	if (h->count)
		qsort(h->items, h->count, sizeof(*h->items), by_name);
	size_t shown = 0;
	for (size_t i = 0; i < h->count;) {
		const char *name = h->items[i].name;
		AUTO(witness) struct witness file = witness_of(h->root, name, h->with_lines);
		for (; i < h->count && str_eq(h->items[i].name, name); i++) {
			const struct hit *hit = &h->items[i];
			if (h->with_lines ? !witness_confirms(&file, hit->offset,
							      slice_of_buf(&hit->start))
					  : !file.exists)
				continue;
			buf_printf(out, "%s\n", hit->text);
			shown++;
		}
	}
	if (h->full)
		buf_printf(out, "[Cut off after %zu results; narrow the search]\n", shown);
	else if (!shown)
		buf_add_str(out, h->with_lines ? "[No matches]\n" : "[No files found]\n");
}

void drop_hits(struct hits *h)
{
	for (size_t i = 0; i < h->count; i++) {
		free(h->items[i].text);
		free(h->items[i].name);
		drop_buf(&h->items[i].start);
	}
	free(h->items);
	drop_buf(&h->unread);
	drop_buf(&h->last_name);
}
