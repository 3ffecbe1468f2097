/* Holding a project's layer to the trust class of each key. */
#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/layer.h"

struct filter {
	struct config *config;
	struct layer *layer;
	bool host_commands;	     /* trust.project_host_commands admits the layer */
	struct strv never, commands; /* the keys that are refused */
	struct strv waiting;
};

/* One key of the layer, and the value that the layers below give it. */
struct setting {
	const struct key *key;
	const char *path;
	json_object *value, *below;
};

static bool admits_host_commands(struct config *c, const struct layer *project)
{
	json_object *setting = NULL;
	for (const struct layer *l = c->layers; l; l = l->next)
		if (l->kind != LAYER_PROJECT)
			setting = json_at(json_at(l->value, "trust"), "project_host_commands")
					  ?: setting;
	JSON_EACH (item, setting) {
		AUTO(mem) char *path = path_expand("", c->dirs.home, json_object_get_string(item));
		AUTO(mem) char *real = *path == '/' ? realpath(path, NULL) : NULL;
		if (real && path_within(project->directory, real))
			return true;
	}
	return json_object_is_type(setting, json_type_boolean) && json_object_get_boolean(setting);
}

static bool is_subset(json_object *list, json_object *of)
{
	AUTO(strv) struct strv allowed = { 0 };
	json_to_strv(of, &allowed);
	JSON_EACH (item, list)
		if (!strv_has(&allowed, json_object_get_string(item)))
			return false;
	return true;
}

static bool no_looser(const struct setting *s)
{
	json_object *now = s->below ?: key_default(s->key->name);
	int64_t limit = json_object_get_int64(s->value), current = json_object_get_int64(now);
	switch (s->key->order) {
	case ORDER_CHOICES:
		return key_choice(s->key, json_object_get_string(s->value)) <=
		       key_choice(s->key, json_object_get_string(now));
	case ORDER_FALSE:
		return json_object_get_boolean(s->value) <= json_object_get_boolean(now);
	case ORDER_TRUE:
		return json_object_get_boolean(s->value) >= json_object_get_boolean(now);
	case ORDER_LIMIT:
		return !current || (limit && limit <= current);
	case ORDER_SUBSET:
		return is_subset(s->value, now);
	case ORDER_NONE:
		break;
	}
	return false;
}

/* Whether the setting applies, given that it needs trust. */
static bool after_trust(struct filter *f, const struct setting *s, const char *why)
{
	if (f->layer->trusted)
		return true;
	json_object *request = json_strings("file", f->layer->source, "key", s->path, "why", why);
	json_set(request, "value", json_object_get(s->value));
	json_push(f->config->requests, request);
	strv_add(&f->waiting, s->path);
	return false;
}

static bool needs_no_reading(struct filter *f, const struct setting *s)
{
	return !reference_in(s->value) || after_trust(f, s, "reads a variable or a file");
}

static bool admit_host_command(struct filter *f, const struct setting *s, const char *path)
{
	if (!f->host_commands)
		strv_add(&f->commands, path);
	return f->host_commands && needs_no_reading(f, s);
}

/* The last choice of such a key gives up confinement, which no project may do. Any other choice is
 * one that a project could reasonably make for all its users, so where this user chose something
 * tighter it is ignored with a warning, and is no error. */
static bool admit_sandbox_choice(struct filter *f, const struct setting *s)
{
	if (!f->layer->trusted && !needs_no_reading(f, s))
		return false;
	const char *value = json_object_get_string(s->value);
	if (!s->key->choices[key_choice(s->key, value) + 1])
		strv_push(&f->never, xformat("%s to \"%s\"", s->path, value));
	else if (no_looser(s))
		return true;
	else
		strv_push(&f->config->warnings,
			  xformat("%s: %s is ignored, because a project cannot loosen it",
				  f->layer->source, s->path));
	return false;
}

static bool admit_leaf(struct filter *f, const struct setting *s)
{
	if (s->key->project == PROJECT_NEVER && s->key->order == ORDER_CHOICES)
		return admit_sandbox_choice(f, s);
	if (s->key->project == PROJECT_NEVER) {
		strv_add(&f->never, s->path);
		return false;
	}
	if (s->key->project == PROJECT_ALWAYS || no_looser(s))
		return needs_no_reading(f, s);
	if (s->key->project == PROJECT_HOST_COMMAND)
		return admit_host_command(f, s, s->path);
	return after_trust(f, s,
			   s->key->order ? "loosens a setting" : "decides where data is sent");
}

/* Whether anything of the setting stays in the layer. */
static bool admit(struct filter *f, const struct setting *s)
{
	if (s->key->program && json_at(s->value, "command")) {
		AUTO(mem) char *path = key_path(s->path, "command");
		return admit_host_command(f, s, path);
	}
	if (!(s->key->forms & KEY_OBJECT) || !json_object_is_type(s->value, json_type_object))
		return admit_leaf(f, s);
	bool remote = s->key->program && json_at(s->value, "url");
	JSON_MEMBERS (name, value, s->value) {
		AUTO(mem) char *path = key_path(s->path, name);
		struct setting member = { key_child(s->key, name), path, value,
					  json_at(s->below, name) };
		if (!admit(f, &member))
			json_object_object_del(s->value, name);
	}
	if (remote && !json_at(s->value, "url"))
		return false;
	/* An agent exists even with no key of its own. */
	return json_object_object_length(s->value) > 0 || str_eq(s->key->name, "agent.*");
}

static bool conclude(struct filter *f, struct err *e)
{
	AUTO(mem) char *never = strv_join(&f->never, ", ");
	AUTO(mem) char *commands = strv_join(&f->commands, ", ");
	AUTO(mem) char *waiting = strv_join(&f->waiting, ", ");
	if (f->never.count)
		return fail(e, ERR_CONFIG, 0,
			    "a project layer cannot set %s; remove that here, and set it in a "
			    "trusted layer such as %s/zuno.json",
			    never, f->config->dirs.config);
	if (f->commands.count)
		return fail(e, ERR_CONFIG, 0,
			    "a project layer cannot name a program to run (%s), even in an entry "
			    "that is switched off; remove it, or add \"%s\" to "
			    "trust.project_host_commands in a trusted layer such as %s/zuno.json",
			    commands, f->config->project, f->config->dirs.config);
	if (f->waiting.count)
		strv_push(&f->config->warnings,
			  xformat("%s: left out until you run `zuno trust`: %s", f->layer->source,
				  waiting));
	return true;
}

bool project_restrict(struct config *c, struct layer *l, struct err *e)
{
	struct filter f = { .config = c, .layer = l, .host_commands = admits_host_commands(c, l) };
	admit(&f, &(struct setting){ &key_root, "", l->value, c->merged });
	bool ok = conclude(&f, e);
	drop_strv(&f.never);
	drop_strv(&f.commands);
	drop_strv(&f.waiting);
	return ok;
}
