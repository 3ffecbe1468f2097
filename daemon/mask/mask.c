/* Replacing the secrets in a text by masks. */
#include "daemon/mask/mask.h"

#include "common/mem.h"
#include "daemon/mask/forms.h"

#include <assert.h>
#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#define OPENING "[masked:"

enum {
	BUCKET_BITS = 13,
	PIECE_SIZE = DISTINCT_SIZE_MIN,
	PIECES_MAX = 128, /* of one value, beside its last */
	NAMED_FRAGMENT_MIN = 4,
	WORDY_FRAGMENT_MIN = 16,
	FRAGMENT_RANDOMNESS_MIN = 4,
	UNSETTLED_MIN = 4, /* within a word, less than this ends ordinary output too often */
	SEPARATORS_MAX = 64,
};

/* An entry of a hash table, which leads from a place in a text to a value that may stand there. */
struct trigger {
	const struct value *value;
	unsigned size;	 /* of the value's text */
	unsigned offset; /* of the piece within that */
	const struct trigger *next;
};

struct secrets {
	unsigned refs;
	struct values values;
	struct trigger *triggers;
	const struct trigger *by_name[1 << BUCKET_BITS];  /* by its first two bytes, in any case */
	const struct trigger *by_piece[1 << BUCKET_BITS]; /* of values that are masked anywhere */
};

static size_t bucket_of_name(const char *text)
{
	uint32_t pair = ((uint8_t)text[0] | (uint8_t)text[1] << 8) | 0x2020;
	return pair * 2654435761U >> (32 - BUCKET_BITS);
}

static size_t bucket_of_piece(const char *text)
{
	uint64_t piece;
	_Static_assert(sizeof(piece) == PIECE_SIZE, "a piece is hashed as one number");
	memcpy(&piece, text, sizeof(piece));
	return piece * UINT64_C(0x9E3779B97F4A7C15) >> (64 - BUCKET_BITS);
}

static void add_trigger(const struct trigger **bucket, struct trigger *t, struct trigger entry)
{
	*t = entry;
	t->next = TAKE(*bucket, t);
}

struct secrets *secrets_new(const struct values *values)
{
	struct secrets *s = secrets_ref(NEW(struct secrets));
	values_copy(values, &s->values);
	size_t count = 1;
	for (size_t i = 0; i < values->count; i++)
		count += 2 + strnlen(values->items[i].text, PIECES_MAX);
	struct trigger *t = s->triggers = xalloc(count * sizeof(*t));
	for (const struct value *v = s->values.items; v < s->values.items + values->count; v++) {
		unsigned size = strlen(v->text);
		add_trigger(&s->by_name[bucket_of_name(v->name)], t++,
			    (struct trigger){ .value = v, .size = size });
		for (unsigned at = 0; !v->common && !v->tracked && at + PIECE_SIZE <= size; at++)
			if (at < PIECES_MAX || at + PIECE_SIZE == size)
				add_trigger(&s->by_piece[bucket_of_piece(v->text + at)], t++,
					    (struct trigger){ v, size, .offset = at });
	}
	assert(t < s->triggers + count);
	return s;
}

struct secrets *secrets_ref(struct secrets *s)
{
	if (s)
		s->refs++;
	return s;
}

void drop_secrets(struct secrets **secrets)
{
	struct secrets *s = TAKE(*secrets, NULL);
	if (!s || --s->refs)
		return;
	drop_values(&s->values);
	free(s->triggers);
	free(s);
}

bool secrets_are_shared(const struct secrets *s)
{
	return s && s->refs > 1;
}

static size_t shared_start(struct slice text, size_t at, const char *sought)
{
	size_t size = 0;
	while (at + size < text.size && sought[size] && sought[size] == text.data[at + size])
		size++;
	return size;
}

static void add_value(struct spans *out, const struct value *v, size_t at, enum naming naming)
{
	spans_add(out, (struct span){ at + v->from, at + v->to, v->name, naming });
}

static bool is_alnum_at(struct slice text, size_t at)
{
	return at < text.size && isalnum((unsigned char)text.data[at]);
}

/* Whether a text may have been cut off at this place, by Zuno or by another program. */
static bool is_cut_after(struct slice text, size_t at)
{
	struct slice rest = slice_part(text, at, text.size);
	return !rest.size || *rest.data == '\n' || *rest.data == '\r' ||
	       slice_starts(rest, "...") || slice_starts(rest, "\u2026") ||
	       slice_starts(rest, " [");
}

static bool is_cut_before(struct slice text, size_t at)
{
	struct slice before = slice_part(text, 0, at);
	return !at || slice_ends(before, "\n") || slice_ends(before, "...") ||
	       slice_ends(before, "\u2026");
}

/* NAME=value, "NAME": "value", NAME => 'value' and the like. A value may begin with such a sign. */
static void find_beside_name(const struct trigger *t, struct slice text, size_t at,
			     struct spans *out)
{
	const struct value *v = t->value;
	size_t name_size = strlen(v->name);
	if (text.size - at < name_size || strncasecmp(text.data + at, v->name, name_size) != 0)
		return;
	/* With DB_PASSWORD=password, `db_password = password` is a line of a program. */
	bool needs_quote =
		memcmp(text.data + at, v->name, name_size) != 0 && strcasestr(v->name, v->text);
	at += name_size;
	for (size_t limit = MIN(text.size, at + SEPARATORS_MAX);
	     at < limit && text.data[at] && strchr("=: \t\"'`\\->,|]", text.data[at]);) {
		if (!strchr("\"'", text.data[at++]) && needs_quote)
			continue;
		size_t size = shared_start(text, at, v->text), end = at + size;
		bool word_ends =
			!is_alnum_at(text, end) && (end == text.size || text.data[end] != '_');
		if (size == t->size && (v->to < size || word_ends))
			add_value(out, v, at, NAMED_BESIDE);
		/* `cut -c` leaves the start of a value. `API_KEY=sk-ant-...` is from a manual. */
		else if (!v->common && size >= v->from + NAMED_FRAGMENT_MIN && size <= v->to &&
			 is_alnum_at(text, end - 1) && is_cut_after(text, end))
			spans_add(out, (struct span){ at + v->from, end, v->name, NAMED_BY_FORM });
	}
}

/* A secret may be made of words that stand elsewhere too, as `development-signing-phrase` is. So a
 * part of one is masked only if it looks generated, or if cuts explain why the rest is missing. A
 * part that lies within a longer word is a coincidence: a certificate shares some with its key. */
static bool is_fragment(struct slice text, size_t start, size_t end, bool has_start, bool has_end)
{
	struct slice part = slice_part(text, start, end);
	if ((!has_start && start && is_alnum_at(text, start - 1)) ||
	    (!has_end && is_alnum_at(text, end)))
		return false;
	if (form_randomness(part) >= FRAGMENT_RANDOMNESS_MIN)
		return true;
	bool wordy = true;
	for (size_t i = 1; i < part.size && is_alnum_at(part, part.size - 1); i++)
		wordy &= !isdigit((unsigned char)part.data[i]) &&
			 !isupper((unsigned char)part.data[i]);
	return (has_start || is_cut_before(text, start)) && (has_end || is_cut_after(text, end)) &&
	       (!wordy || part.size >= WORDY_FRAGMENT_MIN);
}

/* Finds a value, or a fragment of it, by the first of its pieces that the text has. */
static void find_around_piece(const struct trigger *t, struct slice text, size_t at,
			      struct spans *out)
{
	const struct value *v = t->value;
	size_t from = t->offset, start = at;
	if (memcmp(text.data + at, v->text + from, PIECE_SIZE) != 0)
		return;
	for (; from && start && text.data[start - 1] == v->text[from - 1]; start--)
		if (--from < PIECES_MAX)
			return;
	size_t size = shared_start(text, start, v->text + from);
	if (size == t->size)
		add_value(out, v, start, NAMED_BY_VALUE);
	else if (v->to - v->from == t->size &&
		 is_fragment(text, start, start + size, !from, from + size == t->size))
		spans_add(out, (struct span){ start, start + size, v->name, NAMED_BY_FORM });
}

static void find_at(const struct secrets *s, struct slice text, size_t at, struct spans *out)
{
	const char *here = text.data + at;
	for (const struct trigger *t = s->by_name[bucket_of_name(here)]; t; t = t->next)
		find_beside_name(t, text, at, out);
	if (at + PIECE_SIZE <= text.size)
		for (const struct trigger *t = s->by_piece[bucket_of_piece(here)]; t; t = t->next)
			find_around_piece(t, text, at, out);
}

/* The name in a mask that is there already is neither a secret nor beside one. */
static struct spans find_literally(const struct secrets *s, struct slice text)
{
	struct spans found = { 0 };
	struct mask mask = { 0 };
	for (size_t at = 0; s && s->values.count && at < text.size; at = mask.end) {
		if (!mask_next(text, at, &mask))
			mask.start = mask.end = text.size;
		else if (!mask_is_real(s, mask.name))
			mask.start = mask.end;
		for (; at < MIN(mask.start, text.size - 1); at++)
			find_at(s, text, at, &found);
	}
	forms_find(text, &found);
	spans_merge(&found);
	return found;
}

/* Passes over what a reader sees through: the escapes with which a program colors a match, and the
 * NULs between the letters of UTF-16. */
static size_t skip_invisible(struct slice text, size_t at)
{
	for (; at < text.size; at++) {
		if (!text.data[at])
			continue;
		if (text.data[at] != '\033' || at + 2 >= text.size || text.data[at + 1] != '[')
			break;
		size_t end = at + 2;
		while (end < text.size &&
		       (isdigit((unsigned char)text.data[end]) || text.data[end] == ';'))
			end++;
		if (!is_alnum_at(text, end))
			break;
		at = end;
	}
	return at;
}

/* Adds the secrets that show once the invisible bytes are left out. */
static void find_visibly(const struct secrets *s, struct slice text, struct spans *out)
{
	AUTO(buf) struct buf visible = { 0 };
	for (size_t at = 0; (at = skip_invisible(text, at)) < text.size; at++)
		buf_add_char(&visible, text.data[at]);
	AUTO(spans) struct spans found = find_literally(s, slice_of_buf(&visible));
	size_t at = skip_invisible(text, 0), seen = 0;
	for (struct span *span = found.items; span < found.items + found.count; span++) {
		for (; seen < span->start; seen++)
			at = skip_invisible(text, at + 1);
		size_t start = at;
		for (; seen < span->end - 1; seen++)
			at = skip_invisible(text, at + 1);
		spans_add(out, (struct span){ start, at + 1, span->name, span->naming });
	}
	spans_merge(out);
}

struct spans mask_find(const struct secrets *s, struct slice text)
{
	struct spans found = find_literally(s, text);
	if (text.size && (memchr(text.data, 0, text.size) || memchr(text.data, '\033', text.size)))
		find_visibly(s, text, &found);
	return found;
}

size_t mask_range(const struct secrets *s, struct slice text, size_t from, size_t to,
		  struct buf *out)
{
	assert(from <= to && to <= text.size);
	size_t base = from - MIN(from, MASK_CONTEXT);
	AUTO(spans)
	struct spans found =
		mask_find(s, slice_part(text, base, MIN(text.size, to + MASK_CONTEXT)));
	for (const struct span *span = found.items; span < found.items + found.count; span++) {
		size_t start = MAX(base + span->start, from);
		if (base + span->end <= from || start >= to)
			continue;
		buf_add(out, text.data + from, start - from);
		buf_printf(out, OPENING "%s]", span->name);
		from = base + span->end;
	}
	to = MAX(from, to);
	buf_add(out, text.data + from, to - from);
	return to;
}

void mask_buf(const struct secrets *s, struct buf *text)
{
	AUTO(buf) struct buf raw = TAKE(*text, (struct buf){ 0 });
	mask_range(s, slice_of_buf(&raw), 0, raw.size, text);
}

void mask_json(const struct secrets *s, json_object *value)
{
	JSON_EACH (item, value)
		mask_json(s, item);
	JSON_MEMBERS (name, member, value)
		mask_json(s, member);
	if (!json_object_is_type(value, json_type_string))
		return;
	struct slice text = { json_object_get_string(value), json_object_get_string_len(value) };
	AUTO(buf) struct buf masked = { 0 };
	mask_range(s, text, 0, text.size, &masked);
	if (!slice_eq(text, slice_of_buf(&masked)))
		json_object_set_string_len(value, masked.data, (int)masked.size);
}

size_t mask_settled_size(const struct secrets *s, struct slice text)
{
	size_t first = MAX(text.size - MIN(text.size, MASK_CONTEXT), line_start(text, text.size));
	size_t settled = first + forms_settled_size(slice_part(text, first, text.size));
	for (size_t i = 0; s && i < s->values.count; i++) {
		const char *value = s->values.items[i].text;
		for (size_t at = text.size - MIN(text.size - first, strlen(value) - 1);
		     at < settled; at++)
			if (shared_start(text, at, value) == text.size - at &&
			    (text.size - at >= UNSETTLED_MIN || !at || !is_alnum_at(text, at - 1)))
				settled = at;
	}
	return settled;
}

size_t mask_severed_size(const struct secrets *s, struct slice text)
{
	size_t severed = 0;
	while (severed < MIN(text.size, MASK_CONTEXT) && value_name_allows(text.data[severed]))
		severed++;
	if (!form_is_random(slice_part(text, 0, severed)))
		severed = 0;
	for (size_t i = 0; s && i < s->values.count; i++)
		for (const char *rest = s->values.items[i].text + 1; *rest; rest++)
			if (!rest[shared_start(text, 0, rest)])
				severed = MAX(severed, strlen(rest));
	return severed;
}

/* In a shell line or a regular expression, a backslash may stand before each bracket. */
bool mask_next(struct slice text, size_t from, struct mask *out)
{
	for (; (from = slice_find(text, from, slice_of(OPENING))) != SIZE_MAX; from++) {
		size_t start = from + strlen(OPENING), end = start;
		while (end < MIN(text.size, start + SECRET_NAME_MAX) &&
		       value_name_allows(text.data[end]))
			end++;
		size_t closing = end + (end < text.size && text.data[end] == '\\');
		if (end > start && closing < text.size && text.data[closing] == ']') {
			*out = (struct mask){ from, closing + 1, slice_part(text, start, end) };
			return true;
		}
	}
	return false;
}

bool mask_is_real(const struct secrets *s, struct slice name)
{
	char start[2] = { 0 };
	memcpy(start, name.data, MIN(name.size, sizeof(start)));
	const struct trigger *t = s ? s->by_name[bucket_of_name(start)] : NULL;
	while (t && !slice_eq(name, slice_of(t->value->name)))
		t = t->next;
	return t || forms_have_name(name);
}
