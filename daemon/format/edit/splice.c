/* Editing a file by what a model sees of it, while every other byte stays as it was. */
#include "daemon/format/edit/splice.h"

#include "common/text.h"
#include "daemon/format/edit/diff.h"

#include <unistr.h>

static const struct slice unknown = { "\xEF\xBF\xBD", 3 }, crlf = { "\r\n", 2 };

void splice_add_view(struct buf *out, struct slice text)
{
	size_t at = 0;
	for (size_t cr; (cr = slice_find(text, at, crlf)) != SIZE_MAX; at = cr + 1)
		text_add_valid(out, text.data + at, cr - at);
	text_add_valid(out, text.data + at, text.size - at);
}

struct splice splice_begin(struct slice raw, bool literal)
{
	struct splice s = { .raw = raw, .view = literal ? raw : slice_skip_bom(raw) };
	s.raw_at = raw.size - s.view.size;
	buf_add(&s.out, raw.data, s.raw_at);
	s.lossy = !literal && u8_check((const uint8_t *)raw.data, raw.size);
	s.cr_only = !literal && lines_end_in_cr(raw);
	if (s.lossy || s.cr_only || (!literal && slice_find(raw, 0, crlf) != SIZE_MAX)) {
		splice_add_view(&s.own_view, s.view);
		if (s.cr_only)
			lines_cr_to_lf(&s.own_view);
		s.view = slice_of_buf(&s.own_view);
	}
	return s;
}

static bool view_is_raw(const struct splice *s)
{
	return !s->own_view.size;
}

static void skip_to(struct splice *s, size_t view_end)
{
	if (view_is_raw(s)) {
		s->raw_at += view_end - s->view_at;
		s->view_at = view_end;
	}
	while (s->view_at < view_end) {
		const uint8_t *at = (const uint8_t *)s->raw.data + s->raw_at;
		ucs4_t c = *at;
		size_t size = c < 0x80 ? 1 : u8_mbtouc(&c, at, s->raw.size - s->raw_at);
		bool pair = c == '\r' && s->raw_at + 1 < s->raw.size && at[1] == '\n';
		s->raw_at += size + pair;
		s->view_at += c == 0xFFFD ? unknown.size : size;
	}
}

static void keep_to(struct splice *s, size_t view_end)
{
	size_t start = s->raw_at;
	skip_to(s, view_end);
	buf_add(&s->out, s->raw.data + start, s->raw_at - start);
}

/* A last line with no ending goes by the one before it. */
static const char *ending_here(struct splice *s)
{
	if (s->cr_only)
		return "\r";
	if (!s->newline_at || (s->newline_at <= s->raw_at && s->newline_at < s->raw.size)) {
		s->newline_at = line_end(s->raw, s->raw_at);
		size_t ended = line_start(s->raw, s->newline_at);
		s->crlf = slice_ends(slice_part(s->raw, 0, ended), "\r\n");
	}
	return s->crlf ? "\r\n" : "\n";
}

static void insert(struct splice *s, struct slice text)
{
	for (size_t at = 0, end; at < text.size; at = end) {
		end = line_end(text, at);
		struct slice line = slice_part(text, at, end);
		bool bare_lf = slice_ends(line, "\n") && !slice_ends(line, "\r\n");
		buf_add(&s->out, line.data, line.size - bare_lf);
		if (bare_lf)
			buf_add_str(&s->out, ending_here(s));
	}
}

/* Each U+FFFD of the new text takes the bytes behind its counterpart in the old. */
static bool substitute(struct splice *s, size_t end, struct slice text, struct err *e)
{
	struct slice old = slice_part(s->view, 0, end);
	for (size_t mark; s->lossy && (mark = slice_find(text, 0, unknown)) != SIZE_MAX;) {
		size_t origin = slice_find(old, s->view_at, unknown), at = mark + unknown.size;
		if (origin == SIZE_MAX ||
		    (slice_find(text, at, unknown) == SIZE_MAX) !=
			    (slice_find(old, origin + 1, unknown) == SIZE_MAX))
			return fail(e, ERR_INVALID, 0,
				    "the file is not UTF-8, and U+FFFD only stands for bytes that "
				    "cannot be shown. Leave each one where it is, or convert the "
				    "file with iconv first");
		insert(s, slice_part(text, 0, mark));
		skip_to(s, origin);
		keep_to(s, origin + unknown.size);
		text = slice_part(text, at, text.size);
	}
	insert(s, text);
	skip_to(s, end);
	return true;
}

static bool inside_character(struct slice s, size_t at)
{
	return at < s.size && text_continues(s.data[at]);
}

static bool replace_middle(struct splice *s, struct slice old, struct slice text, struct err *e)
{
	size_t start = old.data - s->view.data, head, tail;
	slice_common(old, text, &head, &tail);
	while (head && inside_character(old, head))
		head--;
	while (tail && inside_character(old, old.size - tail))
		tail--;
	/* The new text's own CRLF goes in whole: the LF in the view may stand for one too. */
	if (tail && slice_ends(slice_part(text, 0, text.size - tail + 1), "\r\n"))
		tail--;
	keep_to(s, start + head);
	return substitute(s, start + old.size - tail, slice_part(text, head, text.size - tail), e);
}

static struct slice run_of(struct slice whole, const struct lines *l, size_t first, size_t count)
{
	size_t start = first < l->count ? (size_t)(l->items[first].data - whole.data) : whole.size;
	size_t last = first + count;
	return slice_part(whole, start,
			  last < l->count ? (size_t)(l->items[last].data - whole.data)
					  : whole.size);
}

bool splice_replace(struct splice *s, size_t start, size_t end, struct slice text, struct err *e)
{
	if (view_is_raw(s)) {
		keep_to(s, start);
		buf_add(&s->out, text.data, text.size);
		skip_to(s, end);
		return true;
	}
	/* Whatever the replacement repeats of the old text keeps its own bytes. */
	struct slice old = slice_part(s->view, start, end);
	if (lines_too_many(old) || lines_too_many(text))
		return fail(e, ERR_TOO_LARGE, 0, "over %d lines cannot be compared; use `shell`",
			    LINES_MAX);
	AUTO(lines) struct lines before = lines_split(old), after = lines_split(text);
	AUTO(differences) struct differences changes = diff_lines(&before, &after);
	for (size_t i = 0; i < changes.count; i++) {
		struct difference d = changes.items[i];
		size_t pairs = d.removed == d.added ? d.added : 1;
		for (size_t j = 0; j < pairs; j++)
			if (!replace_middle(s, run_of(old, &before, d.from + j, d.removed / pairs),
					    run_of(text, &after, d.to + j, d.added / pairs), e))
				return false;
	}
	return true;
}

struct buf splice_finish(struct splice *s)
{
	buf_add(&s->out, s->raw.data + s->raw_at, s->raw.size - s->raw_at);
	return TAKE(s->out, (struct buf){ 0 });
}

void drop_splice(struct splice *s)
{
	drop_buf(&s->own_view);
	drop_buf(&s->out);
}
