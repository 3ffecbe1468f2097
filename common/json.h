/* Short ways to read and build json-c values. Every reader accepts NULL and a wrong type. */
#pragma once

#include "common/err.h"
#include "common/strv.h"

#include <json-c/json.h>

enum { JSON_DEPTH_MAX = 64 };

static inline void drop_json(json_object **p)
{
	json_object_put(TAKE(*p, NULL));
}

/* One strict JSON value and nothing after it. The caller owns *out, which is NULL for `null`. */
bool json_parse(const char *text, size_t size, json_object **out, struct err *e);
/* Compact text, valid until value changes or is freed. size may be NULL. */
const char *json_text(json_object *value, size_t *size);

/* Borrowed members; NULL, or the fallback, when absent or of another type. */
json_object *json_at(json_object *object, const char *key);
const char *json_str(json_object *object, const char *key);
int64_t json_int(json_object *object, const char *key, int64_t fallback);
bool json_flag(json_object *object, const char *key);
/* The length of an array; 0 for anything else. */
size_t json_count(json_object *array);

#define JSON_EACH(item, array)                                                                     \
	for (json_object *item##_all = (array), *(item), *item##_once = item##_all; item##_once;   \
	     item##_once = NULL)                                                                   \
		for (size_t item##_index = 0;                                                      \
		     item##_index < json_count(item##_all) &&                                      \
		     ((item) = json_object_array_get_idx(item##_all, item##_index), true);         \
		     item##_index++)

/* The first member of an object; NULL for an empty one or anything else. */
struct lh_entry *json_first_member(json_object *object);
/* Visits an object's members in order. The body may delete the one that it is at. */
#define JSON_MEMBERS(name, value, object)                                                          \
	for (struct lh_entry *name##_at = json_first_member(object); name##_at; name##_at = NULL)  \
		for (const char *(name)UNUSED; name##_at; name##_at = NULL)                        \
			for (json_object * (value)UNUSED;                                          \
			     name##_at &&                                                          \
			     ((name) = lh_entry_k(name##_at), (value) = lh_entry_v(name##_at),     \
			     name##_at = name##_at->next, true);)

/* A string made valid UTF-8, which json-c does not do. */
json_object *json_new_text(const char *data, size_t size);
/* Each sets a member. json_set returns take_value, now borrowed; a NULL value or s is `null`. */
json_object *json_set(json_object *object, const char *key, json_object *take_value);
void json_set_str(json_object *object, const char *key, const char *s);
void json_set_int(json_object *object, const char *key, int64_t n);
void json_set_bool(json_object *object, const char *key, bool b);
/* Appends to an array, and returns take_value, now borrowed. */
json_object *json_push(json_object *array, json_object *take_value);
/* An object of string members: json_strings("type", "text", "text", s). Skips NULL values. */
#define json_strings(...) json_from_pairs((const char *const[]){ __VA_ARGS__, NULL })
json_object *json_from_pairs(const char *const *pairs);
/* {"code", "message"}, as the API spells an error. */
json_object *json_from_err(const struct err *e);

json_object *json_from_strv(const struct strv *v);
/* Appends an array's strings to out. False if anything else is there, or a string holds a NUL. */
bool json_to_strv(json_object *array, struct strv *out);
