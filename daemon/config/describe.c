/* Showing a configuration with the source of each value, and without its secrets. */
#include "common/mem.h"
#include "daemon/config/layer.h"

#define MASK "********"

/* Credentials can ride in an address, before the host or in the query. */
static json_object *show_url(const char *url, const char *host)
{
	const char *at = memrchr(host, '@', strcspn(host, "/?"));
	const char *rest = at ?: host, *query = strchrnul(rest, '?');
	AUTO(mem)
	char *shown = xformat("%.*s%s%.*s%s", (int)(host - url), url, at ? MASK : "",
			      (int)(query - rest), rest, *query ? "?" MASK : "");
	return json_new_text(shown, strlen(shown));
}

static bool is_one_reference(const char *text)
{
	return *text == '{' && str_eq(strchr(text, '}'), "}");
}

/* A reference is shown as it was written, never as what it yielded. */
static json_object *show_string(const struct config *c, const struct key *k, json_object *value)
{
	const struct origin *o = origin_of(c, value);
	const char *written = o ? o->written : NULL;
	const char *text = written ?: json_object_get_string(value), *host = strstr(text, "://");
	if (k->secret && !(written && is_one_reference(written)))
		return json_object_new_string(MASK);
	return host && !strchr(text, ' ') ? show_url(text, host + 3)
					  : json_new_text(text, strlen(text));
}

static json_object *show(const struct config *c, const struct key *k, json_object *value)
{
	if (json_object_is_type(value, json_type_string))
		return show_string(c, k, value);
	if (json_object_is_type(value, json_type_array)) {
		json_object *array = json_object_new_array();
		JSON_EACH (item, value)
			json_push(array, show(c, k, item));
		return array;
	}
	if (!json_object_is_type(value, json_type_object))
		return json_object_get(value);
	json_object *object = json_object_new_object();
	JSON_MEMBERS (name, member, value)
		json_set(object, name,
			 show(c, k->forms & KEY_JSON ? k : key_child(k, name), member));
	return object;
}

/* A null is no value of its own, so `outer` stands in for it. */
static void add_sources(const struct config *c, const struct key *k, const char *path,
			json_object *value, json_object *outer, json_object *sources)
{
	if (k->forms & KEY_OBJECT && json_object_is_type(value, json_type_object)) {
		JSON_MEMBERS (name, member, value) {
			AUTO(mem) char *below = key_path(path, name);
			add_sources(c, key_child(k, name), below, member, value, sources);
		}
	} else if (k->adds_up) {
		json_object *each = json_set(sources, path, json_object_new_array());
		JSON_EACH (item, value) {
			const char *source = origin_of(c, item)->layer->source;
			json_push(each, json_new_text(source, strlen(source)));
		}
	} else {
		json_set_str(sources, path, origin_of(c, value ?: outer)->layer->source);
	}
}

static const char *standing(const struct layer *l)
{
	if (l->kind == LAYER_PROJECT)
		return l->held ? "held" : l->trusted ? "trusted project" : "untrusted project";
	return l->kind == LAYER_MANAGED ? "managed" : "trusted";
}

json_object *config_describe(const struct config *c)
{
	json_object *report = json_object_new_object();
	json_set(report, "config", show(c, &key_root, c->merged));
	add_sources(c, &key_root, "", c->merged, NULL,
		    json_set(report, "sources", json_object_new_object()));
	json_object *defaults = json_set(report, "defaults", json_object_new_object());
	for (const struct key *k = keys; k->name; k++)
		if (k->fallback && !strchr(k->name, '*') && !config_source(c, k->name))
			json_set(defaults, k->name, json_object_get(key_default(k->name)));
	json_object *layers = json_set(report, "layers", json_object_new_array());
	for (const struct layer *l = c->layers; l; l = l->next)
		json_push(layers, json_strings("source", l->source, "standing", standing(l)));
	json_set(report, "warnings", json_from_strv(&c->warnings));
	return report;
}
