/* Looking things up in the table of configuration keys. */
#include "daemon/config/keys.h"

#include "common/buf.h"
#include "common/mem.h"

#include <pthread.h>

const char *key_below(const struct key *k, const struct key *parent)
{
	const char *rest = str_after(k->name, parent->name);
	if (!rest || (*parent->name && *rest++ != '.'))
		return NULL;
	return strchr(rest, '.') ? NULL : rest;
}

const struct key *key_child(const struct key *parent, const char *member)
{
	for (const struct key *k = parent == &key_root ? keys : parent + 1; k->name; k++) {
		const char *last = key_below(k, parent);
		if (str_eq(last, member) || str_eq(last, "*"))
			return k;
	}
	return NULL;
}

static json_object *defaults;

static void parse_defaults(void)
{
	defaults = json_object_new_object();
	for (const struct key *k = keys; k->name; k++)
		if (k->fallback)
			json_set(defaults, k->name, json_tokener_parse(k->fallback));
}

json_object *key_default(const char *name)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, parse_defaults);
	return json_at(defaults, name);
}

int key_choice(const struct key *k, const char *value)
{
	for (int i = 0; k->choices && k->choices[i]; i++)
		if (str_eq(k->choices[i], value))
			return i;
	return -1;
}

char *key_expects(const struct key *k)
{
	static const struct {
		unsigned form;
		const char *words;
	} forms[] = {
		{ KEY_NUMBER, "a number from 0" },	{ KEY_BOOLEAN, "`true`" },
		{ KEY_BOOLEAN | KEY_FALSE, "`false`" }, { KEY_NULL, "`null`" },
		{ KEY_LIST, "a list of strings" },	{ KEY_OBJECT | KEY_JSON, "an object" },
	};
	AUTO(strv) struct strv options = { 0 };
	for (size_t i = 0; k->choices && k->choices[i]; i++)
		strv_push(&options, xformat("`%s`", k->choices[i]));
	if (k->forms & KEY_STRING && !k->choices)
		strv_add(&options, "a string");
	if (k->forms & KEY_INTEGER)
		strv_push(&options, xformat("a whole number from %lld", (long long)k->least));
	for (size_t i = 0; i < COUNT(forms); i++)
		if (k->forms & forms[i].form)
			strv_add(&options, forms[i].words);
	struct buf text = { 0 };
	for (size_t i = 0; i < options.count; i++) {
		if (i)
			buf_add_str(&text, i + 1 < options.count ? ", " : " or ");
		buf_add_str(&text, options.items[i]);
	}
	return buf_take(&text);
}

char *key_path(const char *path, const char *member)
{
	return xformat("%s%s%s", path, *path ? "." : "", member);
}
