/* Finding and parsing the layers, lowest first. */
#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/agent_work.h"
#include "daemon/config/layer.h"
#include "daemon/config/syntax.h"
#include "daemon/config/trust.h"

#include <sys/stat.h>

#define MANAGED_DIRECTORY "/etc/zuno"

enum { LAYER_COUNT_MAX = 1000 };

struct search {
	struct config *config;
	const struct invocation *invocation;
	struct layer **tail;
	size_t count;
	bool preview;
	json_object *trusted;	/* digests by path */
	struct strv user_files; /* canonical; these are not read again as a project's */
	struct err *e;
};

static struct layer *add_layer(struct search *s, enum layer_kind kind, const char *source,
			       char *take_directory)
{
	struct layer *l = *s->tail = NEW(struct layer);
	*l = (struct layer){ .kind = kind, .source = xstrdup(source), .directory = take_directory };
	s->tail = &l->next;
	s->count++;
	return l;
}

/* {outer: {inner: take_value}}. */
static json_object *nest(const char *outer, const char *inner, json_object *take_value)
{
	json_object *layer = json_object_new_object();
	json_set(json_set(layer, outer, json_object_new_object()), inner, take_value);
	return layer;
}

static bool parse(struct layer *l, const char *data, size_t size, bool agent, struct err *e)
{
	AUTO(buf) struct buf text = { 0 };
	json_object *value = NULL;
	if (!syntax_text(data, size, &text, e) ||
	    !(agent ? markdown_parse : jsonc_parse)(buf_str(&text), &value, e))
		return fail_in(e, "%s", l->source);
	if (agent) {
		const char *file = path_name(l->source);
		AUTO(mem) char *name = xstrndup(file, strlen(file) - strlen(".md"));
		/* Other tools' agent files repeat their name. */
		if (str_eq(json_str(value, "name"), name))
			json_object_object_del(value, "name");
		value = nest("agent", name, value);
	}
	l->value = value;
	return true;
}

/* Decides the standing of a project's file, which may be unreadable. */
static void judge(struct search *s, struct layer *l, const struct buf *content)
{
	if (content)
		l->digest = digest_of(buf_str(content), content->size);
	if (s->preview)
		return;
	const char *admitted = json_str(s->trusted, l->source);
	l->trusted = content && str_eq(admitted, l->digest.hex);
	l->held = !l->trusted && agent_work_made(s->config->dirs.data, l->source, admitted);
	if (l->held)
		strv_push(&s->config->warnings,
			  xformat("%s appeared or changed while an agent was working, and is not "
				  "loaded; read it, then run `zuno trust`",
				  l->source));
}

/* A dangling link is an error, because a command could create its target, and would then have
 * written a trusted layer. */
static bool is_absent(const char *path, struct err *e)
{
	struct stat st;
	return lstat(path, &st) < 0 ||
	       fail(e, ERR_CONFIG, 0,
		    "%s is a symbolic link that leads nowhere; repair or remove it", path);
}

/* A missing file adds no layer. */
static bool add_file(struct search *s, enum layer_kind kind, const char *path, bool agent)
{
	AUTO(buf) struct buf content = { 0 };
	strv_add(&s->config->places, path);
	if (s->count >= LAYER_COUNT_MAX)
		return fail(s->e, ERR_CONFIG, 0, "%s: more than %d configuration and agent files",
			    path, LAYER_COUNT_MAX);
	bool readable = inputs_read(&s->config->inputs, path, &content, s->e);
	if (!readable && s->e->kind == ERR_NOT_FOUND)
		return kind == LAYER_PROJECT || agent || is_absent(path, s->e);
	AUTO(mem) char *real = realpath(path, NULL);
	if (real && kind == LAYER_PROJECT && strv_has(&s->user_files, real))
		return true;
	bool user = kind == LAYER_USER;
	/* ZUNO_CONFIG may lie in the workspace, where an agent can make `agents` beside it. */
	if (agent && user && agent_work_made(s->config->dirs.data, path, false))
		kind = LAYER_PROJECT;
	if (real && user)
		strv_add(&s->user_files, real);
	if (real && !str_eq(real, path))
		strv_add(&s->config->places, real);
	struct layer *l = add_layer(s, kind, path, path_parent(path));
	if (kind == LAYER_PROJECT)
		judge(s, l, readable ? &content : NULL);
	return l->held || (readable && parse(l, buf_str(&content), content.size, agent, s->e));
}

static bool add_agents(struct search *s, enum layer_kind kind, const char *directory)
{
	AUTO(mem) char *agents = path_join(directory, "agents");
	AUTO(strv) struct strv names = { 0 };
	/* A project's `agents` may hold its code too, and its new files are held anyway. */
	if (kind != LAYER_PROJECT)
		strv_add(&s->config->places, agents);
	if (!inputs_list(&s->config->inputs, agents, &names, s->e))
		return false;
	STRV_EACH (name, &names) {
		if (*name == '.' || strcasecmp(strrchr(name, '.') ?: "", ".md") != 0 ||
		    strcasecmp(name, "README.md") == 0)
			continue;
		AUTO(mem) char *path = path_join(agents, name);
		if (!add_file(s, kind, path, true))
			return false;
	}
	return true;
}

static bool add_files(struct search *s, enum layer_kind kind, const char *directory)
{
	AUTO(mem) char *json = path_join(directory, "zuno.json");
	AUTO(mem) char *jsonc = path_join(directory, "zuno.jsonc");
	return add_file(s, kind, json, false) && add_file(s, kind, jsonc, false);
}

/* A directory that is Zuno's own, so that its agents need no config file beside them. */
static bool add_directory(struct search *s, enum layer_kind kind, const char *directory)
{
	strv_add(&s->config->places, directory);
	return !inputs_exists(&s->config->inputs, directory) ||
	       (add_files(s, kind, directory) && add_agents(s, kind, directory));
}

static bool add_project(struct search *s, const char *directory)
{
	AUTO(mem) char *parent = path_parent(directory);
	AUTO(mem) char *own = path_join(directory, ".zuno");
	if (!str_eq(directory, s->config->project) && !add_project(s, parent))
		return false;
	struct layer **first = s->tail;
	if (!add_files(s, LAYER_PROJECT, directory))
		return false;
	bool configured = false;
	for (const struct layer *l = *first; l; l = l->next)
		configured |= !l->held;
	return (!configured || add_agents(s, LAYER_PROJECT, directory)) &&
	       add_directory(s, LAYER_PROJECT, own);
}

static const char *variable(struct search *s, const char *name)
{
	return inputs_variable(&s->config->inputs, &s->invocation->env, name);
}

static bool add_named_file(struct search *s)
{
	const char *name = variable(s, "ZUNO_CONFIG");
	if (!name)
		return true;
	AUTO(mem) char *path = path_expand(s->config->directory, s->config->dirs.home, name);
	AUTO(mem) char *directory = path_parent(path);
	if (!inputs_exists(&s->config->inputs, path))
		return fail(s->e, ERR_CONFIG, 0,
			    "ZUNO_CONFIG names %s, which does not exist; create it or unset the "
			    "variable",
			    path);
	return add_file(s, LAYER_USER, path, false) &&
	       (str_eq(directory, s->config->dirs.config) || add_agents(s, LAYER_USER, directory));
}

static bool add_content(struct search *s)
{
	const char *name = "ZUNO_CONFIG_CONTENT", *text = variable(s, name);
	return !text || parse(add_layer(s, LAYER_USER, name, xstrdup(s->config->directory)), text,
			      strlen(text), false, s->e);
}

static bool add_overrides(struct search *s)
{
	const struct invocation *i = s->invocation;
	const struct {
		const char *source, *key, *value;
	} overrides[] = {
		{ "ZUNO_SANDBOX_MODE", "mode", NULL },
		{ "ZUNO_SANDBOX_BACKEND", "backend", NULL },
		{ "ZUNO_SANDBOX_ON_UNAVAILABLE", "onUnavailable", NULL },
		{ "--sandbox", "mode", i->sandbox_mode },
		{ "--sandbox-backend", "backend", i->sandbox_backend },
		{ "--sandbox-on-unavailable", "onUnavailable", i->sandbox_on_unavailable },
	};
	for (size_t n = 0; n < COUNT(overrides); n++) {
		const char *source = overrides[n].source;
		const char *value = *source == '-' ? overrides[n].value : variable(s, source);
		if (!value)
			continue;
		const struct key *k = key_child(key_child(&key_root, "sandbox"), overrides[n].key);
		if (key_choice(k, value) < 0) {
			AUTO(mem) char *expects = key_expects(k);
			return fail(s->e, ERR_CONFIG, 0, "%s must be %s, not \"%s\"", source,
				    expects, value);
		}
		add_layer(s, LAYER_USER, source, NULL)->value =
			nest("sandbox", overrides[n].key, json_object_new_string(value));
	}
	return true;
}

void sources_find_project(struct config *c)
{
	AUTO(mem) char *at = xstrdup(c->directory);
	for (bool more = true; more;) {
		AUTO(mem) char *marker = path_join(at, ".git");
		more = !str_eq(at, "/");
		if (inputs_exists(&c->inputs, marker)) {
			c->worktree = c->worktree ?: xstrdup(at);
			free(c->project);
			c->project = xstrdup(at);
			/* An agent must not shed the rules above its workspace with `git init`. */
			more = more && agent_work_made_repository(c->dirs.data, at);
		}
		AUTO(mem) char *below = at;
		at = path_parent(below);
	}
	c->worktree = c->worktree ?: xstrdup(c->directory);
	c->project = c->project ?: xstrdup(c->directory);
}

bool sources_read(struct config *c, const struct invocation *i, bool preview, struct err *e)
{
	AUTO(json) json_object *trusted = trust_read(&c->inputs, c->dirs.data, c->project);
	struct search s = { .config = c,
			    .invocation = i,
			    .tail = &c->layers,
			    .preview = preview,
			    .trusted = trusted,
			    .e = e };
	bool ok = add_directory(&s, LAYER_USER, c->dirs.config) && add_named_file(&s) &&
		  add_project(&s, c->directory) && add_content(&s) && add_overrides(&s) &&
		  add_directory(&s, LAYER_MANAGED, MANAGED_DIRECTORY);
	drop_strv(&s.user_files);
	return ok;
}
