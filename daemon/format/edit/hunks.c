/* Applying one file's hunks to its bytes. */
#include "daemon/format/edit/hunks.h"

#include "common/mem.h"
#include "daemon/format/edit/nearest.h"
#include "daemon/format/edit/splice.h"

#include <sys/param.h>

/* What of a line must match, strictest first. */
static struct slice (*const compared[])(struct slice) = { line_content, slice_trim_end,
							  slice_trim };

struct target {
	struct slice view;
	struct lines lines;
};

struct placement {
	const struct hunk *hunk;
	size_t first, count; /* the lines that it replaces */
};

/* The lines that a hunk expects, and Knuth, Morris and Pratt's table for finding them. */
struct sought {
	struct lines lines;
	struct slice (*part)(struct slice);
	size_t *border;
};

static size_t extend(const struct sought *s, size_t matched, struct slice line)
{
	line = s->part(line);
	for (;; matched = s->border[matched - 1]) {
		if (matched < s->lines.count && slice_eq(s->part(s->lines.items[matched]), line))
			return matched + 1;
		if (!matched)
			return 0;
	}
}

static size_t distance(size_t a, size_t b)
{
	return a > b ? a - b : b - a;
}

/* The match at or after line `from` that is closest to line `near`; SIZE_MAX if there is none. */
static size_t find_closest(const struct lines *in, struct sought *s, size_t from, size_t near)
{
	for (size_t i = 1; i < s->lines.count; i++)
		s->border[i] = extend(s, s->border[i - 1], s->lines.items[i]);
	size_t best = SIZE_MAX;
	for (size_t i = from, matched = 0; i < in->count; i++) {
		matched = extend(s, matched, in->items[i]);
		if (matched < s->lines.count)
			continue;
		size_t first = i + 1 - matched;
		if (best == SIZE_MAX || distance(first, near) < distance(best, near))
			best = first;
		if (first >= near)
			break;
	}
	return best;
}

static size_t find_lines(const struct target *t, const struct lines *lines, size_t from,
			 size_t near)
{
	AUTO(mem) size_t *border = xalloc(lines->count * sizeof(size_t));
	size_t found = SIZE_MAX;
	for (size_t i = 0; i < COUNT(compared) && found == SIZE_MAX; i++)
		found = find_closest(&t->lines, &(struct sought){ *lines, compared[i], border },
				     from, near);
	return found;
}

/* An anchor may be a whole line, or only a part of one, such as a function's name. */
static bool find_anchor(const struct target *t, struct slice anchor, size_t *line, struct err *e)
{
	for (int whole = 1; whole >= 0; whole--)
		for (size_t i = *line; i < t->lines.count; i++) {
			struct slice text = slice_trim(t->lines.items[i]);
			if (whole ? slice_eq(text, anchor)
				  : slice_find(text, 0, anchor) != SIZE_MAX) {
				*line = i;
				return true;
			}
		}
	return nearest_fail(t->view, anchor, "the line after its `@@` was not found", e);
}

static struct buf old_text(const struct hunk *h)
{
	struct buf text = { 0 };
	for (size_t i = 0; i < h->count; i++)
		if (h->lines[i].mark != '+') {
			buf_add(&text, h->lines[i].text.data, h->lines[i].text.size);
			buf_add_char(&text, '\n');
		}
	return text;
}

/* Looks from line *cursor on, and leaves it where the next hunk's search starts. */
static bool place(const struct target *t, struct placement *p, bool *anchored, size_t *cursor,
		  struct err *e)
{
	const struct hunk *h = p->hunk;
	if (h->anchor.size && !find_anchor(t, h->anchor, cursor, e))
		return false;
	*anchored |= h->anchor.size > 0;
	if (!h->count)
		return true;
	AUTO(buf) struct buf raw = old_text(h), text = { 0 };
	splice_add_view(&text, slice_skip_bom(slice_of_buf(&raw)));
	AUTO(lines) struct lines lines = lines_split(slice_of_buf(&text));
	size_t total = t->lines.count;
	bool pinned = TAKE(*anchored, false);
	if (!lines.count) {
		p->first = h->numbered ? MIN(h->number, total) : total;
		if (pinned && !h->at_end)
			p->first = *cursor + 1;
		return true;
	}
	size_t near = h->at_end ? total : h->number - MIN(h->number, 1);
	p->first = find_lines(t, &lines, *cursor, near);
	if (p->first == SIZE_MAX && !pinned && *cursor) /* the hunks may be out of order */
		p->first = find_lines(t, &lines, 0, near);
	if (p->first == SIZE_MAX)
		return nearest_fail(t->view, slice_of_buf(&text),
				    pinned ? "its lines were not found below its `@@` line"
					   : "its lines were not found",
				    e);
	p->count = lines.count;
	*cursor = p->first + p->count;
	return true;
}

static size_t offset_of(const struct target *t, size_t line)
{
	return line < t->lines.count ? (size_t)(t->lines.items[line].data - t->view.data)
				     : t->view.size;
}

/* Context comes from the file, since it may have matched loosely. */
static struct buf new_text(const struct target *t, const struct placement *p, bool *unended)
{
	const struct hunk *h = p->hunk;
	bool at_end = p->first + p->count == t->lines.count;
	struct buf text = { 0 };
	if (at_end && !p->count && *unended)
		buf_add_char(&text, '\n');
	for (size_t i = 0, line = p->first; i < h->count; line += h->lines[i++].mark != '+') {
		if (h->lines[i].mark == '-')
			continue;
		struct slice from =
			h->lines[i].mark == '+' ? h->lines[i].text : t->lines.items[line];
		buf_add(&text, from.data, from.size - slice_ends(from, "\n"));
		buf_add_char(&text, '\n');
	}
	if (at_end)
		*unended = text.size && (h->new_unended || (*unended && !h->old_unended));
	if (at_end && *unended)
		buf_cut(&text, text.size - 1);
	return text;
}

static int by_position(const void *left, const void *right)
{
	const struct placement *a = left, *b = right;
	if (a->first != b->first)
		return a->first < b->first ? -1 : 1;
	return !a->count != !b->count ? !b->count - !a->count : (int)(a->hunk - b->hunk);
}

bool hunks_apply(struct slice raw, const struct patch_file *f, struct buf *out, struct err *e)
{
	if (f->count && !slice_check_not_utf16(raw, e))
		return false;
	AUTO(splice) struct splice s = splice_begin(raw, false);
	if (lines_too_many(s.view))
		return fail(e, ERR_TOO_LARGE, 0, "it has over %d lines; use `edit`", LINES_MAX);
	AUTO(lines) struct lines lines = lines_split(s.view);
	const struct target t = { s.view, lines };
	AUTO(mem) struct placement *places = xalloc((f->count + 1) * sizeof(*places));
	bool anchored = false, unended = s.view.size && !slice_ends(s.view, "\n");
	for (size_t i = 0, cursor = 0; i < f->count; i++) {
		places[i].hunk = &f->hunks[i];
		if (!place(&t, &places[i], &anchored, &cursor, e))
			return fail_in(e, "hunk %zu", i + 1);
	}
	qsort(places, f->count, sizeof(*places), by_position);
	for (size_t i = 0, done = 0; i < f->count; i++) {
		const struct placement *p = &places[i];
		if (!p->hunk->count)
			continue;
		if (p->first < done)
			return fail(e, ERR_INVALID, 0, "two hunks overlap at line %zu; join them",
				    p->first + 1);
		done = p->first + p->count;
		AUTO(buf) struct buf text = new_text(&t, p, &unended);
		if (!splice_replace(&s, offset_of(&t, p->first), offset_of(&t, done),
				    slice_of_buf(&text), e))
			return false;
	}
	*out = splice_finish(&s);
	return true;
}
