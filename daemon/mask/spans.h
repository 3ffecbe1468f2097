/* Where in a text the secrets are. */
#pragma once

#include "daemon/format/edit/lines.h"

/* Never empty, and never across a line's end, so masking keeps the numbers of lines. */
struct span {
	size_t start, end;
	const char *name; /* borrowed */
	/* How surely that is its name, in rising order. */
	enum naming { NAMED_BY_FORM, NAMED_BY_VALUE, NAMED_BESIDE } naming;
};

/* Zeroed is empty. */
struct spans {
	struct span *items;
	size_t count;
};

void spans_add(struct spans *s, struct span span);
/* Sorts them, and makes one of those that overlap. */
void spans_merge(struct spans *s);
void drop_spans(struct spans *s);
