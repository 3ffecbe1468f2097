/* Replacing the secrets in a text by masks. */
#include "daemon/mask/mask.h"

#include "common/mem.h"
#include "daemon/mask/forms.h"

#include <ctype.h>
#include <strings.h>
#include <sys/param.h>

#define OPENING "[masked:"

enum {
	BUCKET_BITS = 12,
	FRAGMENT_MIN = DISTINCT_SIZE_MIN,
	WORDY_FRAGMENT_MIN = 16,
	UNSETTLED_MIN = 4, /* less than this ends ordinary output too often */
	SEPARATORS_MAX = 64,
};

/* A text at which a value is worth looking for. */
struct trigger {
	const struct value *value;
	size_t size; /* of the value's text */
	enum { BY_NAME, BY_START, BY_END } kind;
	const struct trigger *next;
};

struct secrets {
	unsigned refs;
	struct values values;
	struct trigger *triggers;
	const struct trigger *buckets[1 << BUCKET_BITS]; /* by the first two bytes, in any case */
};

static size_t bucket_of(const char *text)
{
	uint32_t pair = ((uint8_t)text[0] | (uint8_t)text[1] << 8) | 0x2020;
	return pair * 2654435761U >> (32 - BUCKET_BITS);
}

static void add_trigger(struct secrets *s, struct trigger *t, const char *text)
{
	t->next = TAKE(s->buckets[bucket_of(text)], t);
}

struct secrets *secrets_new(const struct values *values)
{
	struct secrets *s = secrets_ref(NEW(struct secrets));
	values_copy(values, &s->values);
	struct trigger *t = s->triggers = xalloc((3 * values->count + 1) * sizeof(*t));
	for (const struct value *v = s->values.items; v < s->values.items + values->count; v++) {
		size_t size = strlen(v->text);
		*t = (struct trigger){ v, size, .kind = BY_NAME };
		add_trigger(s, t++, v->name);
		if (v->common || v->tracked)
			continue;
		*t = (struct trigger){ v, size, .kind = BY_START };
		add_trigger(s, t++, v->text);
		*t = (struct trigger){ v, size, .kind = BY_END };
		add_trigger(s, t++, v->text + size - FRAGMENT_MIN);
	}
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

/* One sign, or the escape with which a program colors a match; 0 for anything else. */
static size_t separator_size(struct slice text, size_t at)
{
	if (!slice_starts(slice_part(text, at, text.size), "\033["))
		return text.data[at] && strchr("=: \t\"'`\\>,|]", text.data[at]);
	size_t end = at + 2;
	while (end < text.size && (isdigit((unsigned char)text.data[end]) || text.data[end] == ';'))
		end++;
	return end < text.size ? end + 1 - at : 0;
}

/* NAME=value, "NAME": "value", NAME => 'value' and the like. A value may begin with such a sign. */
static void find_beside_name(const struct trigger *t, struct slice text, size_t at,
			     struct spans *out)
{
	const struct value *v = t->value;
	size_t name_size = strlen(v->name);
	if (text.size - at < name_size || strncasecmp(text.data + at, v->name, name_size) != 0)
		return;
	at += name_size;
	for (size_t limit = MIN(text.size, at + SEPARATORS_MAX), size;
	     at < limit && (size = separator_size(text, at));) {
		at += size;
		size_t end = at + t->size;
		if (shared_start(text, at, v->text) == t->size &&
		    (v->to < t->size || end == text.size ||
		     !(isalnum((unsigned char)text.data[end]) || text.data[end] == '_')))
			add_value(out, v, at, NAMED_BESIDE);
	}
}

/* Other programs cut texts too, and leave the start or the end of a secret. A word that a secret
 * happens to start or end with is no such fragment. */
static void add_fragment(struct spans *out, const struct trigger *t, struct slice text,
			 size_t start, size_t end)
{
	bool wordy = true;
	for (size_t i = start + 1; i < end; i++)
		wordy &= !isdigit((unsigned char)text.data[i]) &&
			 !isupper((unsigned char)text.data[i]);
	bool all_secret = t->value->to - t->value->from == t->size;
	if (all_secret && end - start >= (wordy ? WORDY_FRAGMENT_MIN : FRAGMENT_MIN))
		spans_add(out, (struct span){ start, end, t->value->name, NAMED_BY_FORM });
}

static void find_by_start(const struct trigger *t, struct slice text, size_t at, struct spans *out)
{
	size_t size = shared_start(text, at, t->value->text);
	if (size == t->size) {
		add_value(out, t->value, at, NAMED_BY_VALUE);
	} else if (size >= FRAGMENT_MIN) {
		struct slice rest = slice_part(text, at + size, text.size);
		if (!rest.size || *rest.data == '\n' || slice_starts(rest, "...") ||
		    slice_starts(rest, "\u2026") || slice_starts(rest, " ["))
			add_fragment(out, t, text, at, at + size);
	}
}

static void find_by_end(const struct trigger *t, struct slice text, size_t at, struct spans *out)
{
	size_t left = t->size - FRAGMENT_MIN, start = at;
	if (shared_start(text, at, t->value->text + left) < FRAGMENT_MIN)
		return;
	for (; left && start && text.data[start - 1] == t->value->text[left - 1]; left--)
		start--;
	struct slice before = slice_part(text, 0, start);
	if (left && (!start || slice_ends(before, "\n") || slice_ends(before, "...") ||
		     slice_ends(before, "\u2026")))
		add_fragment(out, t, text, start, at + FRAGMENT_MIN);
}

/* The name in a mask that is there already is neither a secret nor beside one. */
static void find_values(const struct secrets *s, struct slice text, struct spans *out)
{
	static void (*const finders[])(const struct trigger *, struct slice, size_t,
				       struct spans *) = {
		[BY_NAME] = find_beside_name, [BY_START] = find_by_start, [BY_END] = find_by_end
	};
	struct mask mask = { 0 };
	for (size_t at = 0; at < text.size; at = mask.end) {
		if (!mask_next(text, at, &mask))
			mask.start = mask.end = text.size;
		else if (!mask_is_real(s, mask.name))
			mask.start = mask.end;
		for (; at < MIN(mask.start, text.size - 1); at++)
			for (const struct trigger *t = s->buckets[bucket_of(text.data + at)]; t;
			     t = t->next)
				finders[t->kind](t, text, at, out);
	}
}

struct spans mask_find(const struct secrets *s, struct slice text)
{
	struct spans found = { 0 };
	if (s && s->values.count)
		find_values(s, text, &found);
	forms_find(text, &found);
	spans_merge(&found);
	return found;
}

void mask_add(struct buf *out, const char *name)
{
	buf_printf(out, OPENING "%s]", name);
}

size_t mask_range(const struct secrets *s, struct slice text, size_t from, size_t to,
		  struct buf *out)
{
	size_t base = from - MIN(from, MASK_CONTEXT);
	AUTO(spans)
	struct spans found =
		mask_find(s, slice_part(text, base, MIN(text.size, to + MASK_CONTEXT)));
	for (const struct span *span = found.items; span < found.items + found.count; span++) {
		size_t start = MAX(base + span->start, from);
		if (base + span->end <= from || start >= to)
			continue;
		buf_add(out, text.data + from, start - from);
		mask_add(out, span->name);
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
	size_t word = text.size;
	while (word > first && value_name_allows(text.data[word - 1]))
		word--;
	size_t settled = forms_begin(slice_part(text, word, text.size)) ? word : text.size;
	for (size_t at = first; s && at < settled && at + UNSETTLED_MIN <= text.size; at++) {
		size_t rest = text.size - at;
		for (const struct trigger *t = s->buckets[bucket_of(text.data + at)]; t;
		     t = t->next)
			if (t->kind == BY_START && rest < t->size &&
			    shared_start(text, at, t->value->text) == rest)
				return at;
	}
	return settled;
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
	const struct trigger *t = s ? s->buckets[bucket_of(start)] : NULL;
	while (t && !slice_eq(name, slice_of(t->value->name)))
		t = t->next;
	return t || forms_have_name(name);
}
