/* Reading ripgrep's output into a bounded, sorted result. */
#include "daemon/tools/hits.h"

#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/edit/lines.h"
#include "daemon/tools/tool.h"

#include <sys/param.h>

enum { HITS_MAX = 1000, HITS_BYTES = TOOL_OUTPUT_MAX - 512 };

struct hit {
	char *text;
	size_t name_size, order;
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

static void add(struct hits *h, const char *name, struct slice line)
{
	const char *root = pinned_title(h->root);
	bool one_file = *h->root->rest;
	name = str_after(name, "./") ?: name;
	if (!one_file && !is_shown(h, name))
		return;
	AUTO(mem) char *path = one_file ? xstrdup(root) : path_clean(root, name);
	AUTO(buf) struct buf text = { 0 };
	text_add_visible(&text, path, strlen(path), "");
	size_t name_size = text.size;
	if (h->with_lines)
		buf_add_char(&text, ':');
	text_add_valid(&text, line.data, line.size);
	h->size += text.size + 1;
	h->full = h->count == HITS_MAX || h->size > HITS_BYTES;
	if (!h->full) {
		struct hit hit = { buf_take(&text), name_size, h->count };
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
	for (size_t i = 0; i < h->count; i++)
		buf_printf(out, "%s\n", h->items[i].text);
	if (h->full)
		buf_printf(out, "[Cut off after %zu results; narrow the search]\n", h->count);
	else if (!h->count)
		buf_add_str(out, h->with_lines ? "[No matches]\n" : "[No files found]\n");
}

void drop_hits(struct hits *h)
{
	for (size_t i = 0; i < h->count; i++)
		free(h->items[i].text);
	free(h->items);
	drop_buf(&h->unread);
	drop_buf(&h->last_name);
}
