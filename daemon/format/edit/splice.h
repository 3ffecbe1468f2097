/* Editing a file by what a model sees of it, while every other byte stays as it was.
 *
 * The view has no byte order mark, LF for each line ending, and U+FFFD for bytes that are not
 * UTF-8. */
#pragma once

#include "common/err.h"
#include "daemon/format/edit/lines.h"

struct splice {
	struct slice view;
	/* The rest is private. */
	struct slice raw;
	struct buf own_view, out;
	size_t raw_at, view_at;
	size_t newline_at; /* just past the line ending that `crlf` describes */
	bool crlf, cr_only, lossy;
};

/* Appends part of a text as a view shows it. A byte order mark and a lone CR stay. */
void splice_add_view(struct buf *out, struct slice text);

/* Borrows raw. A `literal` view is the bytes themselves, and its replacements are not adapted. */
struct splice splice_begin(struct slice raw, bool literal);
/* Replaces a range of the view, which must not start before the last one ended. New lines take
 * the ending of the line where they go. Fails rather than store U+FFFD for a byte it stood for. */
bool splice_replace(struct splice *s, size_t start, size_t end, struct slice text, struct err *e);
/* The edited bytes, which the caller owns. */
struct buf splice_finish(struct splice *s);
void drop_splice(struct splice *s);
