/* Filtering JSON. */
#include "daemon/sandbox/settings/filter.h"

#include "common/json.h"

/* Replaces *value by what may be shown of it, and is false if that is nothing. */
static bool reduce(struct filter *f, bool secret, json_object **value)
{
	AUTO(json) json_object *whole = TAKE(*value, NULL);
	AUTO(buf) struct buf shown = { 0 };
	if (json_object_is_type(whole, json_type_object)) {
		*value = json_object_new_object();
		JSON_MEMBERS (name, member, whole) {
			AUTO(json) json_object *kept = json_object_get(member);
			buf_cut(&shown, 0);
			if (filter_value(f, secret, name, &shown) &&
			    reduce(f, filter_is_secret_name(name), &kept))
				json_set(*value, buf_str(&shown), TAKE(kept, NULL));
		}
		return !secret;
	}
	if (json_object_is_type(whole, json_type_array)) {
		*value = json_object_new_array();
		JSON_EACH (item, whole) {
			AUTO(json) json_object *kept = json_object_get(item);
			if (reduce(f, secret, &kept))
				json_push(*value, TAKE(kept, NULL));
		}
		return !secret;
	}
	if (!filter_value(f, secret, json_object_get_string(whole) ?: "", &shown))
		return false;
	*value = json_object_is_type(whole, json_type_string)
			 ? json_new_text(buf_str(&shown), shown.size)
			 : TAKE(whole, NULL);
	return true;
}

bool filter_json(struct filter *f, const char *text)
{
	AUTO(json) json_object *document = NULL;
	struct err ignored;
	if (!json_parse(text, strlen(text), &document, &ignored) ||
	    !json_object_is_type(document, json_type_object) || !reduce(f, false, &document))
		return false;
	buf_printf(&f->out, "%s\n", json_text(document, NULL));
	return true;
}
