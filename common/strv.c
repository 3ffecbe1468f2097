/* A list of owned strings. */
#include "common/strv.h"

#include "common/buf.h"
#include "common/mem.h"

void strv_push(struct strv *v, char *take_s)
{
	v->items = xgrow(v->items, v->count + 1, sizeof(char *));
	v->items[v->count++] = take_s;
}

void strv_add(struct strv *v, const char *s)
{
	strv_push(v, xstrdup(s));
}

void strv_add_once(struct strv *v, const char *s)
{
	if (!strv_has(v, s))
		strv_add(v, s);
}

void strv_extend(struct strv *v, char *const *items)
{
	for (; items && *items; items++)
		strv_add(v, *items);
}

bool strv_has(const struct strv *v, const char *s)
{
	STRV_EACH (item, v)
		if (str_eq(item, s))
			return true;
	return false;
}

void strv_remove(struct strv *v, size_t index)
{
	free(v->items[index]);
	memmove(&v->items[index], &v->items[index + 1], (v->count-- - index) * sizeof(char *));
}

static int by_bytes(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void strv_sort(struct strv *v)
{
	if (v->count)
		qsort(v->items, v->count, sizeof(*v->items), by_bytes);
}

size_t strv_seek(const struct strv *v, const char *key)
{
	size_t low = 0;
	for (size_t high = v->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (strcmp(v->items[middle], key) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool strv_has_sorted(const struct strv *v, const char *s)
{
	size_t at = strv_seek(v, s);
	return at < v->count && str_eq(v->items[at], s);
}

char *strv_join(const struct strv *v, const char *separator)
{
	struct buf joined = { 0 };
	for (size_t i = 0; i < v->count; i++) {
		buf_add_str(&joined, i ? separator : "");
		buf_add_str(&joined, v->items[i]);
	}
	return buf_take(&joined);
}

void drop_strv(struct strv *v)
{
	for (size_t i = 0; i < v->count; i++)
		free(v->items[i]);
	free(v->items);
	*v = (struct strv){ 0 };
}

static const char *value_in(const char *entry, const char *name)
{
	const char *rest = *entry == *name ? str_after(entry, name) : NULL;
	return rest && *rest == '=' ? rest + 1 : NULL;
}

const char *env_get(const struct strv *env, const char *name)
{
	STRV_EACH (entry, env) {
		const char *value = value_in(entry, name);
		if (value)
			return *value ? value : NULL;
	}
	return NULL;
}

void env_set(struct strv *env, const char *name, const char *value)
{
	char *entry = value ? xformat("%s=%s", name, value) : NULL;
	for (size_t i = env->count; i-- > 0;)
		if (value_in(env->items[i], name))
			strv_remove(env, i);
	if (entry)
		strv_push(env, entry);
}
