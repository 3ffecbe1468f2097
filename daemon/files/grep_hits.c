/* Reading ripgrep's output into a bounded, sorted result. */
#include "daemon/files/grep_hits.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_names.h"
#include "daemon/files/grep_verify.h"
#include "daemon/mask/private_keys.h"
#include "daemon/process/output_spool.h"

#include <sys/param.h>

enum {
	HITS_MAX = 1000,
	HITS_BYTES = TOOL_OUTPUT_MAX - 512,
	CHECKED_MAX = 400, /* bytes of a line: short of where ripgrep cuts one and adds a remark */
};

struct hit {
	char *label; /* the name, and the line's number */
	size_t name_size, order;
	char *name;	 /* as it is on disk */
	struct buf line; /* as ripgrep gives it, and where it starts */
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
	h->size += text.size + line.size + 1;
	h->full = h->count == HITS_MAX || h->size > HITS_BYTES;
	if (!h->full) {
		struct hit hit = { buf_take(&text), name_size, h->count, xstrdup(name),
				   .offset = strtoull(offset.data, NULL, 10) };
		buf_add(&hit.line, line.data, line.size);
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
	int order = memcmp(a->label, b->label, MIN(a->name_size, b->name_size));
	return order ?: (int)(a->name_size - b->name_size) ?: (int)(a->order - b->order);
}

/* A line that ripgrep has cut, or that may be from a private key, is masked within its file. */
static void add_masked(const struct secrets *s, const struct searched_file *file,
		       const struct hit *hit, struct buf *out)
{
	struct slice line = slice_of_buf(&hit->line);
	if (line.size <= CHECKED_MAX && !private_keys_may_hold(line)) {
		mask_range(s, line, 0, line.size, out);
		return;
	}
	AUTO(buf) struct buf around = { 0 };
	size_t before = MIN(hit->offset, MASK_CONTEXT), size, unused;
	searched_file_read(file, hit->offset - before, before + line.size + MASK_CONTEXT, &around);
	before = MIN(before, around.size);
	slice_common(line, slice_part(slice_of_buf(&around), before, around.size), &size, &unused);
	mask_range(s, slice_of_buf(&around), before, before + size, out);
	mask_range(s, line, size, line.size, out);
}

static bool is_confirmed(const struct searched_file *file, const struct hit *hit)
{
	struct slice start = { buf_str(&hit->line), MIN(hit->line.size, CHECKED_MAX) };
	return searched_file_has(file, hit->offset, start);
}

void hits_show(struct hits *h, const struct secrets *secrets, hits_unmasked_fn *is_unmasked,
	       const void *data, struct buf *out)
{
	if (h->count)
		qsort(h->items, h->count, sizeof(*h->items), by_name);
	size_t shown = 0;
	for (size_t i = 0; i < h->count;) {
		const char *name = h->items[i].name;
		AUTO(searched_file)
		struct searched_file file = searched_file_open(h->root, name, h->with_lines);
		bool lifted = !h->with_lines || is_unmasked(data, name);
		for (; i < h->count && str_eq(h->items[i].name, name); i++) {
			const struct hit *hit = &h->items[i];
			if (h->with_lines ? !is_confirmed(&file, hit) : !file.exists)
				continue;
			mask_range(secrets, slice_of(hit->label), 0, strlen(hit->label), out);
			if (lifted)
				buf_add(out, hit->line.data, hit->line.size);
			else
				add_masked(secrets, &file, hit, out);
			buf_add_char(out, '\n');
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
		free(h->items[i].label);
		free(h->items[i].name);
		drop_buf(&h->items[i].line);
	}
	free(h->items);
	drop_buf(&h->unread);
	drop_buf(&h->last_name);
}
