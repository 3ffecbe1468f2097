/* Reading ripgrep's output into a bounded, sorted result. */
#pragma once

#include "daemon/files/pinned.h"
#include "daemon/mask/mask.h"

/* Zeroed but for the first two members. */
struct hits {
	const struct pinned
		*root;	 /* the directory where ripgrep ran, or the one file it searched */
	bool with_lines; /* NAME NUL NUMBER:OFFSET:TEXT LF records, and not NAME NUL */

	struct hit *items;
	size_t count, size;
	bool full; /* there was more than fits, so the search can end */
	struct buf unread, last_name;
	bool last_shown, name_broken;
};

/* Whether the user lets a file, named as ripgrep names it, be shown unmasked. */
typedef bool hits_unmasked_fn(const void *data, const char *name);

/* Takes the next piece of ripgrep's output, until h->full. */
void hits_take(struct hits *h, const char *data, size_t size);
/* Appends them, masked. A file that the rules keep from view leaves no trace here, not even in a
 * count. Nor does a hit that the root's handle does not lead to. Blocks, to check that. */
void hits_show(struct hits *h, const struct secrets *secrets, hits_unmasked_fn *is_unmasked,
	       const void *data, struct buf *out);
void drop_hits(struct hits *h);
