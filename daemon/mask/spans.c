/* Where in a text the secrets are. */
#include "daemon/mask/spans.h"

#include "common/mem.h"

#include <sys/param.h>

void spans_add(struct spans *s, struct span span)
{
	if (span.start < span.end)
		*PUSH(s->items, s->count) = span;
}

/* The name settles a tie, so that one text is always masked alike. */
static int by_place(const void *left, const void *right)
{
	const struct span *a = left, *b = right;
	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->naming != b->naming)
		return a->naming > b->naming ? -1 : 1;
	if (a->end != b->end)
		return a->end > b->end ? -1 : 1;
	return strcmp(a->name, b->name);
}

void spans_merge(struct spans *s)
{
	if (!s->count)
		return;
	qsort(s->items, s->count, sizeof(*s->items), by_place);
	struct span *last = s->items;
	for (const struct span *next = last + 1; next < s->items + s->count; next++) {
		if (next->start < last->end)
			last->end = MAX(last->end, next->end);
		else
			*++last = *next;
	}
	s->count = last + 1 - s->items;
}

void drop_spans(struct spans *s)
{
	free(s->items);
	*s = (struct spans){ 0 };
}
