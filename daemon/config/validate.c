/* Checking one layer against the key table. No message repeats a value, which may be a secret. */
#include "daemon/config/layer.h"

#include <ctype.h>
#include <math.h>
#include <sys/param.h>
#include <unictype.h>
#include <unistr.h>

enum { NAME_SIZE_MAX = 64, ZERO_WIDTH_SPACE = 0x200B, BYTE_ORDER_MARK = 0xFEFF };

/* The number of edits between two names, whatever their case. */
static size_t distance(const char *a, const char *b)
{
	size_t row[NAME_SIZE_MAX + 1], size = strnlen(b, NAME_SIZE_MAX);
	for (size_t j = 0; j <= size; j++)
		row[j] = j;
	for (size_t i = 0; a[i] && i < NAME_SIZE_MAX; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 0; j < size; j++) {
			bool differs = tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]);
			size_t best = MIN(diagonal + differs, MIN(row[j], row[j + 1]) + 1);
			diagonal = row[j + 1];
			row[j + 1] = best;
		}
	}
	return row[size];
}

static bool unknown_key(const struct key *parent, const char *path, const char *name, struct err *e)
{
	AUTO(strv) struct strv known = { 0 };
	const char *nearest = NULL;
	size_t best = strlen(name) / 3 + 2;
	for (const struct key *k = keys; k->name; k++) {
		const char *last = key_below(k, parent);
		if (!last)
			continue;
		strv_add(&known, last);
		if (distance(name, last) < best) {
			best = distance(name, last);
			nearest = last;
		}
	}
	AUTO(mem) char *full = key_path(path, name);
	AUTO(mem) char *hint = nearest ? key_path(path, nearest) : strv_join(&known, ", ");
	return fail(e, ERR_CONFIG, 0,
		    nearest ? "unknown key %s; did you mean %s?"
			    : "unknown key %s; the keys there are %s",
		    full, hint);
}

static bool is_list(json_object *array)
{
	JSON_EACH (item, array)
		if (!json_object_is_type(item, json_type_string))
			return false;
	return true;
}

static bool is_number(const struct key *k, double n)
{
	if (!isfinite(n) || n < (double)k->least || n > 0x1p53)
		return false;
	return k->forms & KEY_NUMBER || (k->forms & KEY_INTEGER && n == (double)(int64_t)n);
}

static bool has_form(const struct key *k, json_object *value, bool resolved)
{
	switch (json_object_get_type(value)) {
	case json_type_null:
		return k->forms & KEY_NULL;
	case json_type_boolean:
		return k->forms & KEY_BOOLEAN ||
		       (k->forms & KEY_FALSE && !json_object_get_boolean(value));
	case json_type_int:
	case json_type_double:
		return is_number(k, json_object_get_double(value));
	case json_type_string:
		return k->forms & KEY_STRING &&
		       (!k->choices || key_choice(k, json_object_get_string(value)) >= 0 ||
			(!resolved && reference_in(value)));
	case json_type_array:
		return k->forms & KEY_LIST && is_list(value);
	case json_type_object:
		return k->forms & (KEY_OBJECT | KEY_JSON);
	}
	return false;
}

/* Pasted text brings characters that look like a space, or like nothing. A deny that held one
 * would match nothing, without a word. */
static bool check_visible(const char *path, const char *text, struct err *e)
{
	ucs4_t c;
	for (const uint8_t *at = (const uint8_t *)text; (at = u8_next(&c, at));)
		if ((c != ' ' && uc_is_general_category_withtable(c, UC_CATEGORY_MASK_Z)) ||
		    c == ZERO_WIDTH_SPACE || c == BYTE_ORDER_MARK)
			return fail(e, ERR_CONFIG, 0,
				    "%s holds the invisible character U+%04X; type it anew, or "
				    "write `*` where a name really has one",
				    path, c);
	return true;
}

static bool validate(const struct key *k, const char *path, json_object *value, bool resolved,
		     struct err *e)
{
	if (!has_form(k, value, resolved)) {
		AUTO(mem) char *expects = key_expects(k);
		return fail(e, ERR_CONFIG, 0, "%s must be %s", path, expects);
	}
	/* An empty path would stand for the whole workspace. */
	JSON_EACH (item, value) {
		if (!json_object_get_string_len(item) && !str_ends(k->name, ".command"))
			return fail(e, ERR_CONFIG, 0, "%s has an empty item; remove it", path);
		if (str_eq(k->name, "sandbox.hiddenPaths") &&
		    !check_visible(path, json_object_get_string(item), e))
			return false;
	}
	if (!(k->forms & KEY_OBJECT) || !json_object_is_type(value, json_type_object))
		return true;
	JSON_MEMBERS (name, member, value) {
		const struct key *child = key_child(k, name);
		if (!child)
			return unknown_key(k, path, name, e);
		AUTO(mem) char *below = key_path(path, name);
		if (strstr(name, "{env:") || strstr(name, "{file:"))
			return fail(
				e, ERR_CONFIG, 0,
				"%s: references work in values only; write the key out, with `~` for home",
				below);
		if (!check_visible(below, name, e) || !validate(child, below, member, resolved, e))
			return false;
	}
	return true;
}

bool validate_layer(json_object *value, bool resolved, struct err *e)
{
	return validate(&key_root, "", value, resolved, e);
}
