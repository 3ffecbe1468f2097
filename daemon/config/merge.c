/* Laying one layer over the others, and remembering where each value came from. */
#include "common/mem.h"
#include "daemon/config/layer.h"

/* The table keeps each of its values alive, so that no address comes to mean another. */
static void origin_free(struct lh_entry *entry)
{
	struct origin *o = lh_entry_v(entry);
	json_object_put(lh_entry_k(entry));
	free(o->written);
	free(o);
}

struct lh_table *origins_new(void)
{
	return lh_kptr_table_new(64, origin_free);
}

struct origin *origin_of(const struct config *c, json_object *value)
{
	void *found = NULL;
	lh_table_lookup_ex(c->origins, value, &found);
	return found;
}

void origin_set(struct config *c, json_object *value, const struct layer *l, const char *written)
{
	if (!value)
		return;
	struct origin *o = origin_of(c, value);
	if (!o) {
		o = NEW(struct origin);
		o->written = xstrdup(written);
		lh_table_insert(c->origins, json_object_get(value), o);
	}
	o->layer = l;
}

/* The container at into[name], which is made if need be. */
static json_object *container(struct config *c, json_object *into, const char *name,
			      json_object *like)
{
	json_object *old = json_at(into, name);
	if (json_object_get_type(old) == json_object_get_type(like))
		return old;
	if (json_object_is_type(like, json_type_array))
		return json_set(into, name, json_object_new_array());
	json_object *object = json_object_new_object();
	/* One action for a whole permission is its catch-all, and patterns carve into it. */
	if (json_object_is_type(old, json_type_string))
		json_set(object, "*", json_object_get(old));
	/* A list of tools means those and no others, and switches adjust it. */
	if (json_object_is_type(old, json_type_array))
		origin_set(c, json_set(object, "*", json_object_new_boolean(false)),
			   origin_of(c, old)->layer, NULL);
	JSON_EACH (item, old)
		origin_set(c,
			   json_set(object, json_object_get_string(item),
				    json_object_new_boolean(true)),
			   origin_of(c, old)->layer, NULL);
	return json_set(into, name, object);
}

static void merge_object(struct config *c, const struct layer *l, const struct key *parent,
			 json_object *into, json_object *from)
{
	JSON_MEMBERS (name, value, from) {
		const struct key *k = key_child(parent, name);
		bool deep = k->forms & KEY_OBJECT && json_object_is_type(value, json_type_object);
		json_object *target = deep || k->adds_up
					      ? container(c, into, name, value)
					      : json_set(into, name, json_object_get(value));
		origin_set(c, target, l, NULL);
		if (deep)
			merge_object(c, l, k, target, value);
		JSON_EACH (item, value) {
			origin_set(c, item, l, NULL);
			if (k->adds_up)
				json_push(target, json_object_get(item));
		}
	}
}

void merge_layer(struct config *c, const struct layer *l)
{
	merge_object(c, l, &key_root, c->merged, l->value);
}
