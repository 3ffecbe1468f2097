/* The difference between two texts, by lines. */
#pragma once

#include "daemon/format/edit/lines.h"

/* `removed` lines from index `from` of the old text become `added` lines from `to` of the new. */
struct difference {
	size_t from, removed, to, added;
};

struct differences {
	struct difference *items;
	size_t count;
};

/* In order, and never adjacent. As small as can be up to about a thousand changed lines; past
 * that it stays correct, and its time stays linear. */
struct differences diff_lines(const struct lines *before, const struct lines *after);
void drop_differences(struct differences *d);

/* Appends a unified diff, or nothing if the texts are equal. A NULL name stands for a file that
 * does not exist. Once `out` holds `max` bytes, a last line says that the rest is left out. */
void diff_unified(struct buf *out, const char *old_name, struct slice before, const char *new_name,
		  struct slice after, size_t max);
