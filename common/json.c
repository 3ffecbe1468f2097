/* Short ways to read and build json-c values. */
#include "common/json.h"

#include "common/text.h"

#include <limits.h>

bool json_parse(const char *text, size_t size, json_object **out, struct err *e)
{
	if (size >= INT_MAX)
		return fail(e, ERR_TOO_LARGE, 0, "JSON text is too large");
	json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_MAX);
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	AUTO(json) json_object *value = json_tokener_parse_ex(tokener, size ? text : "", (int)size);
	size_t end = json_tokener_get_parse_end(tokener);
	/* Only the end of input ends a bare number or word. */
	if (json_tokener_get_error(tokener) == json_tokener_continue)
		value = json_tokener_parse_ex(tokener, "", 1);
	enum json_tokener_error error = json_tokener_get_error(tokener);
	json_tokener_free(tokener);
	if (error == json_tokener_error_depth)
		return fail(e, ERR_INVALID, 0, "JSON is nested deeper than %d levels",
			    JSON_DEPTH_MAX);
	if (error != json_tokener_success || end < size)
		return fail(e, ERR_INVALID, 0, "invalid JSON at byte %zu: %s", end,
			    error ? json_tokener_error_desc(error) : "text after the value");
	*out = TAKE(value, NULL);
	return true;
}

const char *json_text(json_object *value, size_t *size)
{
	return json_object_to_json_string_length(value, JSON_C_TO_STRING_NOSLASHESCAPE, size);
}

json_object *json_at(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static json_object *typed(json_object *object, const char *key, json_type type)
{
	json_object *value = json_at(object, key);
	return json_object_is_type(value, type) ? value : NULL;
}

const char *json_str(json_object *object, const char *key)
{
	return json_object_get_string(typed(object, key, json_type_string));
}

int64_t json_int(json_object *object, const char *key, int64_t fallback)
{
	json_object *value =
		typed(object, key, json_type_int) ?: typed(object, key, json_type_double);
	return value ? json_object_get_int64(value) : fallback;
}

bool json_flag(json_object *object, const char *key)
{
	return json_object_get_boolean(typed(object, key, json_type_boolean));
}

size_t json_count(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

struct lh_entry *json_first_member(json_object *object)
{
	struct lh_table *members = json_object_get_object(object);
	return members ? members->head : NULL;
}

json_object *json_new_text(const char *data, size_t size)
{
	AUTO(buf) struct buf valid = { 0 };
	text_add_valid(&valid, data, size);
	return json_object_new_string_len(valid.data, (int)valid.size);
}

json_object *json_set(json_object *object, const char *key, json_object *take_value)
{
	json_object_object_add(object, key, take_value);
	return take_value;
}

void json_set_str(json_object *object, const char *key, const char *s)
{
	json_set(object, key, s ? json_new_text(s, strlen(s)) : NULL);
}

void json_set_int(json_object *object, const char *key, int64_t n)
{
	json_set(object, key, json_object_new_int64(n));
}

void json_set_bool(json_object *object, const char *key, bool b)
{
	json_set(object, key, json_object_new_boolean(b));
}

json_object *json_push(json_object *array, json_object *take_value)
{
	json_object_array_add(array, take_value);
	return take_value;
}

json_object *json_from_pairs(const char *const *pairs)
{
	json_object *object = json_object_new_object();
	for (; pairs[0]; pairs += 2)
		if (pairs[1])
			json_set_str(object, pairs[0], pairs[1]);
	return object;
}

json_object *json_from_err(const struct err *e)
{
	return json_strings("code", err_code(e->kind), "message", e->msg);
}

json_object *json_from_strv(const struct strv *v)
{
	json_object *array = json_object_new_array();
	STRV_EACH (item, v)
		json_push(array, json_new_text(item, strlen(item)));
	return array;
}

bool json_to_strv(json_object *array, struct strv *out)
{
	JSON_EACH (item, array) {
		const char *s = json_object_get_string(item);
		if (!json_object_is_type(item, json_type_string) ||
		    strlen(s) != (size_t)json_object_get_string_len(item))
			return false;
		strv_add(out, s);
	}
	return json_object_is_type(array, json_type_array);
}
