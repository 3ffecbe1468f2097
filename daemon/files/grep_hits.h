/* Reading ripgrep's output into a bounded, sorted result. */
#pragma once

#include "daemon/call/tool.h"
#include "daemon/files/pinned.h"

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

void hits_take(struct hits *h, const char *data, size_t size);
/* Makes them the call's output, masked. A file that the rules keep from view leaves no trace here,
 * not even in a count. Nor does what the root's handle does not lead to, and checking that blocks.
 */
void hits_show(struct hits *h, struct call *c);
void drop_hits(struct hits *h);
