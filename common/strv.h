/* A list of owned strings. Zeroed is empty; once it holds anything, NULL follows the last item. */
#pragma once

#include "common/scope.h"

struct strv {
	char **items;
	size_t count;
};

#define STRV_EACH(item, list)                                                                      \
	for (const char *const *item##_at = (const char *const *)(list)->items, *(item);           \
	     item##_at && ((item) = *item##_at); item##_at++)

void strv_push(struct strv *v, char *take_s);
void strv_add(struct strv *v, const char *s);
/* Adds s unless it is there already. */
void strv_add_once(struct strv *v, const char *s);
/* Adds a NULL-terminated array, such as argv or another list's items. NULL adds nothing. */
void strv_extend(struct strv *v, char *const *items);
bool strv_has(const struct strv *v, const char *s);
void strv_remove(struct strv *v, size_t index);
/* By bytes. */
void strv_sort(struct strv *v);
/* For a sorted list: the index of the first item that does not sort before `key`, or the count. */
size_t strv_seek(const struct strv *v, const char *key);
/* strv_has, for a sorted list. */
bool strv_has_sorted(const struct strv *v, const char *s);
/* The caller frees the result. */
char *strv_join(const struct strv *v, const char *separator);
void drop_strv(struct strv *v);

/* For a list of NAME=value. env_get is NULL for a name that is unset or empty. */
const char *env_get(const struct strv *env, const char *name);
/* A NULL value removes the name. */
void env_set(struct strv *env, const char *name, const char *value);
