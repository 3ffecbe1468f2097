/* Replacing one string by another in a file's bytes. */
#pragma once

#include "common/err.h"
#include "daemon/format/edit/lines.h"

/* The largest file that is edited, before or after. */
enum { EDIT_SIZE_MAX = 64 << 20 };

struct replacement {
	struct slice sought, text; /* sought is not empty */
	bool all;		   /* otherwise it must occur exactly once */
};

/* Matches in the view that splice.h describes. The caller owns *out, untouched on failure. */
bool replace_text(struct slice raw, const struct replacement *r, struct buf *out, size_t *count,
		  struct err *e);
/* Replaces the whole view, so that the bytes which it hides stay. Binary data is taken as it is. */
bool replace_whole(struct slice raw, struct slice text, struct buf *out, struct err *e);
