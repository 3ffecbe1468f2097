/* A configuration's lifetime, and reading values from it. */
#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/layer.h"

struct attachment {
	void (*release)(void *);
	void *data;
};

struct config *config_new(const struct invocation *i)
{
	struct config *c = config_ref(NEW(struct config));
	c->directory = xstrdup(i->directory);
	c->dirs.home = xstrdup(i->dirs.home);
	c->dirs.config = xstrdup(i->dirs.config);
	c->dirs.data = xstrdup(i->dirs.data);
	c->merged = json_object_new_object();
	c->origins = origins_new();
	c->requests = json_object_new_array();
	sources_find_project(c);
	return c;
}

struct config *config_ref(struct config *c)
{
	c->refs++;
	return c;
}

void drop_config(struct config **c)
{
	struct config *dropped = TAKE(*c, NULL);
	if (!dropped || --dropped->refs)
		return;
	for (size_t i = dropped->attachment_count; i-- > 0;)
		dropped->attachments[i].release(dropped->attachments[i].data);
	if (dropped->trusted)
		dropped->trusted->layers = NULL;
	drop_config(&dropped->trusted);
	while (dropped->layers) {
		struct layer *l = TAKE(dropped->layers, dropped->layers->next);
		free(l->source);
		free(l->directory);
		json_object_put(l->value);
		free(l);
	}
	free(dropped->attachments);
	free(dropped->directory);
	free(dropped->worktree);
	free(dropped->project);
	drop_dirs(&dropped->dirs);
	json_object_put(dropped->merged);
	json_object_put(dropped->requests);
	lh_table_free(dropped->origins);
	drop_inputs(&dropped->inputs);
	drop_strv(&dropped->places);
	drop_strv(&dropped->warnings);
	drop_strv(&dropped->credentials);
	free(dropped);
}

static json_object *merged_at(const struct config *c, const char *key)
{
	AUTO(mem) char *copy = xstrdup(key);
	json_object *value = c->merged;
	for (char *rest = copy; value && rest;)
		value = json_at(value, strsep(&rest, "."));
	return value;
}

json_object *config_get(const struct config *c, const char *key)
{
	return merged_at(c, key) ?: key_default(key);
}

const char *config_str(const struct config *c, const char *key)
{
	json_object *value = config_get(c, key);
	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : NULL;
}

int64_t config_int(const struct config *c, const char *key)
{
	return json_object_get_int64(config_get(c, key));
}

bool config_bool(const struct config *c, const char *key)
{
	return json_object_get_boolean(config_get(c, key));
}

void config_paths(const struct config *c, const char *key, struct strv *out)
{
	JSON_EACH (item, config_get(c, key))
		strv_push(out,
			  path_expand(c->directory, c->dirs.home, json_object_get_string(item)));
}

const char *config_source(const struct config *c, const char *key)
{
	const struct origin *o = origin_of(c, merged_at(c, key));
	return o ? o->layer->source : NULL;
}

const char *config_worktree(const struct config *c)
{
	return c->worktree;
}

const struct strv *config_inputs(const struct config *c)
{
	return &c->places;
}

const struct strv *config_variables(const struct config *c)
{
	return &c->credentials;
}

const struct strv *config_warnings(const struct config *c)
{
	return &c->warnings;
}

void config_warn(struct config *c, char *take_warning)
{
	strv_push(&c->warnings, take_warning);
}

struct config *config_trusted(const struct config *c)
{
	return c->trusted;
}

void config_attach(struct config *c, void (*release)(void *), void *take_data)
{
	*PUSH(c->attachments, c->attachment_count) = (struct attachment){ release, take_data };
}

void *config_attached(const struct config *c, void (*release)(void *))
{
	for (size_t i = 0; i < c->attachment_count; i++)
		if (c->attachments[i].release == release)
			return c->attachments[i].data;
	return NULL;
}
