/* Changing a file by way of its masked text. */
#include "daemon/mask/restore.h"

#include "common/mem.h"
#include "daemon/format/edit/diff.h"

/* Each mask in a changed line may cost a search of the whole file. */
enum { SEARCHED_MAX = 512 << 20 };

bool restore_finds_mask(const struct secrets *s, json_object *value, bool any, struct slice *name)
{
	JSON_EACH (item, value)
		if (restore_finds_mask(s, item, any, name))
			return true;
	JSON_MEMBERS (key, member, value)
		if (restore_finds_mask(s, member, any, name))
			return true;
	if (!json_object_is_type(value, json_type_string))
		return false;
	struct slice text = { json_object_get_string(value), json_object_get_string_len(value) };
	for (struct mask m = { 0 }; mask_next(text, m.end, &m);)
		if (mask_is_real(s, *name = m.name) || any)
			return true;
	return false;
}

struct restoring {
	const struct secrets *secrets;
	struct slice original;
	struct spans spans;
	/* Masks keep the numbers of lines, so these two go line for line. */
	struct lines plain, shown;
	bool is_secret_file;
	size_t masks_left;
};

/* The secret that all the spans of this name within [start, end) are. False if there is none. If
 * they differ, *value is empty. */
static bool find_value(const struct restoring *r, struct slice name, size_t start, size_t end,
		       struct slice *value)
{
	bool found = false;
	for (const struct span *s = r->spans.items; s < r->spans.items + r->spans.count; s++) {
		if (s->start < start || s->end > end || !slice_eq(slice_of(s->name), name))
			continue;
		struct slice text = slice_part(r->original, s->start, s->end);
		*value = !found || slice_eq(text, *value) ? text : slice_of("");
		found = true;
	}
	return found;
}

static size_t offset_of(const struct restoring *r, size_t line)
{
	return line < r->plain.count ? (size_t)(r->plain.items[line].data - r->original.data)
				     : r->original.size;
}

/* Whether that part of the original says what the mask is: a value, which then replaces *text, or
 * text that was there already. */
static bool explains(const struct restoring *r, size_t start, size_t end, struct slice name,
		     struct slice *text)
{
	return find_value(r, name, start, end, text) ||
	       slice_find(slice_part(r->original, start, end), 0, *text) != SIZE_MAX;
}

/* The lines that a new one replaces are the likeliest to have its value. */
static bool add_new_line(struct restoring *r, const struct difference *d, struct slice line,
			 struct buf *out, struct err *e)
{
	size_t start = offset_of(r, d->from), end = offset_of(r, d->from + d->removed), done = 0;
	for (struct mask m; mask_next(line, done, &m); done = m.end) {
		struct slice value = slice_part(line, m.start, m.end);
		int size = (int)m.name.size;
		if (!r->masks_left--)
			return fail(
				e, ERR_TOO_LARGE, 0,
				"too many of the changed lines hold masks; change fewer at once");
		if (!explains(r, start, end, m.name, &value) &&
		    !explains(r, 0, r->original.size, m.name, &value) &&
		    (r->is_secret_file || mask_is_real(r->secrets, m.name)))
			return fail(
				e, ERR_INVALID, 0,
				"[masked:%.*s] stands for a secret that this file does not hold, and a "
				"mask is never written as if it were the value. Have the program read "
				"it from where it is kept, or ask the user to put it there. To speak of the secret, give its name alone",
				size, m.name.data);
		if (!value.size)
			return fail(
				e, ERR_INVALID, 0,
				"[masked:%.*s] stands for several secrets in this file, and it is not "
				"clear which you mean. Leave its lines as they are, or change one at a time",
				size, m.name.data);
		buf_add(out, line.data + done, m.start - done);
		buf_add(out, value.data, value.size);
	}
	buf_add(out, line.data + done, line.size - done);
	return true;
}

static bool add_lines(struct restoring *r, const struct lines *edited, struct buf *out,
		      struct err *e)
{
	AUTO(differences) struct differences all = diff_lines(&r->shown, edited);
	size_t done = 0;
	for (const struct difference *d = all.items; d < all.items + all.count; d++) {
		buf_add(out, r->original.data + done, offset_of(r, d->from) - done);
		for (size_t i = d->to; i < d->to + d->added; i++)
			if (!add_new_line(r, d, edited->items[i], out, e))
				return false;
		done = offset_of(r, d->from + d->removed);
	}
	buf_add(out, r->original.data + done, r->original.size - done);
	return true;
}

bool restore_secrets(const struct secrets *s, struct slice original, struct slice edited,
		     bool is_secret_file, struct buf *out, struct err *e)
{
	if (lines_too_many(original) || lines_too_many(edited))
		return fail(e, ERR_TOO_LARGE, 0,
			    "a file of over %d lines takes no text with a mask", LINES_MAX);
	AUTO(buf) struct buf shown = { 0 };
	mask_range(s, original, 0, original.size, &shown);
	struct restoring r = { s,
			       original,
			       mask_find(s, original),
			       lines_split(original),
			       lines_split(slice_of_buf(&shown)),
			       is_secret_file,
			       .masks_left = SEARCHED_MAX / (original.size + 1) + 1 };
	AUTO(lines) struct lines lines = lines_split(edited);
	bool restored = add_lines(&r, &lines, out, e);
	drop_spans(&r.spans);
	drop_lines(&r.plain);
	drop_lines(&r.shown);
	return restored;
}
