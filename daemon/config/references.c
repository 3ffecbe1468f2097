/* Replacing {env:NAME} and {file:PATH} in a layer's strings. What they yield is only ever text. */
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/config/layer.h"
#include "daemon/config/syntax.h"

struct resolver {
	struct config *config;
	struct layer *layer;
	const struct strv *env;
	bool optional, credential; /* as the current key is */
	size_t size;		   /* of all that references have yielded */
	struct err *e;
};

/* The start of the first reference, whose closing brace goes into *end; NULL if there is none. */
static const char *find_reference(const char *text, const char **end)
{
	for (const char *at = text; (at = strchr(at, '{')); at++)
		if (str_after(at, "{env:") || str_after(at, "{file:"))
			return (*end = strchr(at, '}')) ? at : NULL;
	return NULL;
}

bool reference_in(json_object *value)
{
	const char *end;
	if (json_object_is_type(value, json_type_string))
		return find_reference(json_object_get_string(value), &end);
	JSON_EACH (item, value)
		if (reference_in(item))
			return true;
	JSON_MEMBERS (name, member, value)
		if (reference_in(member))
			return true;
	return false;
}

static bool add_variable(struct resolver *r, const char *path, const char *name, struct buf *out)
{
	const char *value = inputs_variable(&r->config->inputs, r->env, name);
	if (r->credential)
		strv_add_once(&r->config->credentials, name);
	if (value)
		buf_add_str(out, value);
	else if (r->optional)
		strv_push(&r->config->warnings,
			  xformat("%s: %s uses the variable %s, which is not set", r->layer->source,
				  path, name));
	else
		return fail(r->e, ERR_CONFIG, 0,
			    "%s uses the variable %s, which is not set; set it or remove the key",
			    path, name);
	return true;
}

static bool add_file(struct resolver *r, const char *path, const char *name, struct buf *out)
{
	AUTO(mem) char *file = path_expand(r->layer->directory, r->config->dirs.home, name);
	AUTO(buf) struct buf raw = { 0 };
	AUTO(buf) struct buf text = { 0 };
	strv_add_once(&r->config->places, file);
	if (!inputs_read(&r->config->inputs, file, &raw, r->e) ||
	    !syntax_text(buf_str(&raw), raw.size, &text, r->e))
		return fail_in(r->e, "%s: {file:%s}", path, name);
	buf_add(out, buf_str(&text), text_trimmed_size(text.data, text.size));
	return true;
}

static bool resolve_string(struct resolver *r, const char *path, json_object *value)
{
	const char *at = json_object_get_string(value), *end = NULL;
	AUTO(buf) struct buf out = { 0 };
	origin_set(r->config, value, r->layer, at);
	for (const char *start; (start = find_reference(at, &end)); at = end + 1) {
		const char *colon = strchr(start, ':');
		AUTO(mem) char *name = xstrndup(colon + 1, end - colon - 1);
		buf_add(&out, at, start - at);
		if (!(start[1] == 'e' ? add_variable : add_file)(r, path, name, &out))
			return false;
		if (r->size + out.size > INPUT_SIZE_MAX)
			return fail(r->e, ERR_CONFIG, 0, "%s: references yield more than %d bytes",
				    path, INPUT_SIZE_MAX);
	}
	r->size += out.size;
	buf_add_str(&out, at);
	json_object_set_string(value, buf_str(&out));
	return true;
}

/* k is NULL below a key that the table lacks or does not look into. */
static bool resolve(struct resolver *r, const struct key *k, const char *path, json_object *value)
{
	r->credential = k && k->credential;
	if (json_object_is_type(value, json_type_string))
		return !reference_in(value) || resolve_string(r, path, value);
	JSON_EACH (item, value)
		if (!resolve(r, k, path, item))
			return false;
	JSON_MEMBERS (name, member, value) {
		AUTO(mem) char *below = key_path(path, name);
		const struct key *child = k ? key_child(k, name) : NULL;
		if (k == &key_root)
			r->optional = child && child->optional;
		if (!resolve(r, child, below, member))
			return false;
	}
	return true;
}

bool references_resolve(struct config *c, struct layer *l, const struct strv *env, struct err *e)
{
	struct resolver r = { .config = c, .layer = l, .env = env, .e = e };
	return resolve(&r, &key_root, "", l->value);
}
