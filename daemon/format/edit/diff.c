/* The difference between two texts, by lines: Myers's algorithm, in rounds of bounded cost. */
#include "daemon/format/edit/diff.h"

#include "common/mem.h"
#include "common/text.h"

#include <sys/param.h>

enum { CONTEXT = 3, ROUND_STEPS = 1024 };

/* A round starts at lines `from` and `to`. After `step` removals and additions, `removals` of them
 * the former, the best path has passed cell(step, removals) old lines; -1 if there is none. */
struct search {
	const struct lines *before, *after;
	size_t from, to;
	long *furthest;
	size_t rows;
};

static long *cell(const struct search *s, long step, long removals)
{
	return &s->furthest[step * (step + 1) / 2 + removals];
}

static long new_lines_passed(long step, long removals, long old_lines)
{
	return old_lines + step - 2 * removals;
}

/* Where a step lands, before the equal lines that follow it. */
static long land(const struct search *s, long step, long removals, bool *by_removal)
{
	long left = removals > 0 ? *cell(s, step - 1, removals - 1) : -1;
	long above = removals < step ? *cell(s, step - 1, removals) : -1;
	left = left >= 0 && s->from + left < s->before->count ? left + 1 : -1;
	if (above >= 0 && s->to + new_lines_passed(step, removals, above) > s->after->count)
		above = -1;
	*by_removal = left > above;
	return MAX(left, above);
}

static long slide(const struct search *s, long step, long removals, long x)
{
	size_t i = s->from + x, j = s->to + new_lines_passed(step, removals, x);
	while (i < s->before->count && j < s->after->count &&
	       slice_eq(s->before->items[i], s->after->items[j]))
		i++, j++;
	return (long)(i - s->from);
}

static void record(struct differences *d, struct difference next)
{
	struct difference *last = d->count ? &d->items[d->count - 1] : NULL;
	if (last && last->from + last->removed == next.from) {
		last->removed += next.removed;
		last->added += next.added;
	} else {
		*PUSH(d->items, d->count) = next;
	}
}

static void retrace(const struct search *s, long step, long removals, struct differences *out)
{
	if (step == 0)
		return;
	bool removal;
	long x = land(s, step, removals, &removal);
	retrace(s, step - 1, removals - removal, out);
	record(out, (struct difference){ s->from + x - removal, removal,
					 s->to + new_lines_passed(step, removals, x) - !removal,
					 !removal });
}

/* Fills a row, and returns the count of removals on the path that got furthest. */
static long advance(struct search *s, long step)
{
	if ((size_t)step == s->rows) {
		s->rows = 2 * s->rows + 8;
		s->furthest = xresize(s->furthest, s->rows * (s->rows + 1) / 2, sizeof(long));
	}
	long best = 0, best_score = -1;
	for (long removals = 0; removals <= step; removals++) {
		bool removal;
		long x = step ? land(s, step, removals, &removal) : 0;
		x = *cell(s, step, removals) = x < 0 ? -1 : slide(s, step, removals, x);
		long passed = x + new_lines_passed(step, removals, x);
		/* Among equals, keep both texts abreast. */
		long score = passed * 2 * ROUND_STEPS + MIN(removals, step - removals);
		if (x >= 0 && score > best_score) {
			best = removals;
			best_score = score;
		}
	}
	return best;
}

static void search_round(struct search *s, struct differences *out)
{
	for (long step = 0;; step++) {
		long removals = advance(s, step), x = *cell(s, step, removals);
		size_t from = s->from + x, to = s->to + new_lines_passed(step, removals, x);
		if (step == ROUND_STEPS || (from == s->before->count && to == s->after->count)) {
			retrace(s, step, removals, out);
			s->from = from;
			s->to = to;
			return;
		}
	}
}

struct differences diff_lines(const struct lines *before, const struct lines *after)
{
	struct differences out = { 0 };
	struct search s = { .before = before, .after = after };
	/* Texts that differ in this many lines have too little in common to look further. */
	for (int rounds = 16; rounds && s.from < before->count && s.to < after->count; rounds--)
		search_round(&s, &out);
	if (s.from < before->count || s.to < after->count)
		record(&out, (struct difference){ s.from, before->count - s.from, s.to,
						  after->count - s.to });
	free(s.furthest);
	return out;
}

void drop_differences(struct differences *d)
{
	free(d->items);
	*d = (struct differences){ 0 };
}

struct printer {
	struct buf *out;
	size_t max;
	struct lines before, after;
	size_t skipped; /* equal lines that precede both */
};

static void print_lines(struct printer *p, char mark, const struct lines *l, size_t from,
			size_t end)
{
	for (size_t i = from; i < end && p->out->size < p->max; i++) {
		struct slice line = l->items[i];
		buf_add_char(p->out, mark);
		buf_add(p->out, line.data, MIN(line.size, p->max - p->out->size));
		if (p->out->size < p->max && !slice_ends(line, "\n"))
			buf_add_str(p->out, "\n\\ No newline at end of file\n");
	}
}

static void print_hunk(struct printer *p, const struct difference *first,
		       const struct difference *last)
{
	size_t lead = MIN(first->from, CONTEXT), at = first->from - lead;
	size_t trail = MIN(p->before.count - last->from - last->removed, CONTEXT);
	size_t old_count = last->from + last->removed + trail - at;
	size_t new_count = last->to + last->added + trail - (first->to - lead);
	buf_printf(p->out, "@@ -%zu,%zu +%zu,%zu @@\n", p->skipped + at + !!old_count, old_count,
		   p->skipped + first->to - lead + !!new_count, new_count);
	for (const struct difference *d = first; d <= last; d++) {
		print_lines(p, ' ', &p->before, at, d->from);
		at = d->from + d->removed;
		print_lines(p, '-', &p->before, d->from, at);
		print_lines(p, '+', &p->after, d->to, d->to + d->added);
	}
	print_lines(p, ' ', &p->before, at, at + trail);
}

/* Splits only the part that differs, and its context: a small edit of a large file stays cheap. */
static bool split_changed(struct printer *p, struct slice before, struct slice after)
{
	size_t head, tail;
	slice_common(before, after, &head, &tail);
	size_t start = line_start(before, head), end = before.size - tail;
	for (int i = 0; i < CONTEXT && start; i++)
		start = line_start(before, start - 1);
	for (int i = 0; i <= 2 * CONTEXT; i++)
		end = line_end(before, end);
	p->skipped = line_number(before, start) - 1;
	after = slice_part(after, start, after.size - (before.size - end));
	before = slice_part(before, start, end);
	if (lines_too_many(before) || lines_too_many(after))
		return false;
	p->before = lines_split(before);
	p->after = lines_split(after);
	return true;
}

static void print_name(struct buf *out, const char *mark, const char *side, const char *name)
{
	name = name ?: "/dev/null";
	buf_printf(out, "%s %s", mark, *name == '/' ? "" : side);
	text_add_visible(out, name, strlen(name), "");
	buf_add_char(out, '\n');
}

static void print_hunks(struct printer *p)
{
	AUTO(differences) struct differences d = diff_lines(&p->before, &p->after);
	for (size_t first = 0, i = 0; i < d.count && p->out->size < p->max; i++) {
		const struct difference *last = &d.items[i];
		if (i + 1 == d.count || last[1].from - last->from - last->removed > 2 * CONTEXT) {
			print_hunk(p, &d.items[first], last);
			first = i + 1;
		}
	}
}

void diff_unified(struct buf *out, const char *old_name, struct slice before, const char *new_name,
		  struct slice after, size_t max)
{
	if (out->size >= max || (str_eq(old_name, new_name) && slice_eq(before, after)))
		return;
	print_name(out, "---", "a/", old_name);
	print_name(out, "+++", "b/", new_name);
	if (memchr(before.data, 0, before.size) || memchr(after.data, 0, after.size)) {
		buf_add_str(out, "Binary files differ\n");
	} else {
		struct printer p = { .out = out, .max = max };
		if (split_changed(&p, before, after))
			print_hunks(&p);
		else
			buf_add_str(out, "Files differ, over too many lines to compare\n");
		drop_lines(&p.before);
		drop_lines(&p.after);
	}
	if (out->size >= max)
		buf_add_str(out, "\n\\ The rest of this diff is left out\n");
}
