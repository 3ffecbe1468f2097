/* Replacing one string by another in a file's bytes. */
#include "daemon/format/edit/replace.h"

#include "daemon/format/edit/nearest.h"
#include "daemon/format/edit/splice.h"

#include <unistr.h>

/* Whether a caller spelled out bytes that no view has, and so means them as they are. */
static bool is_literal(struct slice raw, struct slice sought)
{
	bool beyond_view = slice_find(sought, 0, slice_of("\r")) != SIZE_MAX ||
			   slice_skip_bom(sought).size < sought.size ||
			   u8_check((const uint8_t *)sought.data, sought.size);
	return beyond_view && slice_find(raw, 0, sought) != SIZE_MAX;
}

static bool check_matches(struct slice view, struct slice sought, const struct replacement *r,
			  size_t *count, struct err *e)
{
	size_t first = slice_find(view, 0, sought);
	if (first == SIZE_MAX)
		return nearest_fail(view, sought, "oldString was not found", e);
	*count = 0;
	for (size_t at = first; at != SIZE_MAX; at = slice_find(view, at + sought.size, sought))
		++*count;
	size_t second = slice_find(view, first + 1, sought); /* it may overlap the first */
	if (!r->all && second != SIZE_MAX)
		return fail(e, ERR_CONFLICT, 0,
			    "oldString occurs %zu times, first on lines %zu and %zu. Add the lines "
			    "around the one that you mean, or set replaceAll",
			    *count + (*count == 1), line_number(view, first),
			    line_number(view, second));
	if (view.size - *count * sought.size + *count * r->text.size > EDIT_SIZE_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "the result would pass the limit of %d MiB",
			    EDIT_SIZE_MAX >> 20);
	return true;
}

bool replace_text(struct slice raw, const struct replacement *r, struct buf *out, size_t *count,
		  struct err *e)
{
	if (!slice_check_not_utf16(raw, e))
		return false;
	bool literal = is_literal(raw, r->sought);
	AUTO(splice) struct splice s = splice_begin(raw, literal);
	AUTO(buf) struct buf sought_view = { 0 }, text_view = { 0 };
	struct slice sought = r->sought, text = r->text;
	if (!literal) {
		splice_add_view(&sought_view, sought);
		sought = slice_of_buf(&sought_view);
		/* A caller whose CRLFs are not the file's own does not mean the new ones either. */
		if (sought.size < r->sought.size) {
			splice_add_view(&text_view, text);
			text = slice_of_buf(&text_view);
		}
	}
	if (!check_matches(s.view, sought, r, count, e))
		return false;
	for (size_t at = 0; (at = slice_find(s.view, at, sought)) != SIZE_MAX; at += sought.size)
		if (!splice_replace(&s, at, at + sought.size, text, e))
			return false;
	*out = splice_finish(&s);
	return true;
}

bool replace_whole(struct slice raw, struct slice text, struct buf *out, struct err *e)
{
	bool binary = memchr(raw.data, 0, raw.size) || memchr(text.data, 0, text.size);
	AUTO(splice) struct splice s = splice_begin(raw, binary);
	if (!binary && slice_skip_bom(raw).size < raw.size)
		text = slice_skip_bom(text);
	if (!splice_replace(&s, 0, s.view.size, text, e))
		return false;
	*out = splice_finish(&s);
	return true;
}
