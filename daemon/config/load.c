/* Building a configuration from its layers, and keeping the latest few. */
#include "common/mem.h"
#include "daemon/config/layer.h"

enum { CACHE_SIZE = 32 };

/* Most recently used first. Of the invocation, only the directories and flags count here. */
static struct cached {
	struct config *config;
	char *flags[3];
} cache[CACHE_SIZE];

static bool prepare(struct config *c, struct layer *l, const struct strv *env, struct err *e)
{
	bool may_read = l->kind != LAYER_PROJECT || l->trusted;
	return (!may_read || references_resolve(c, l, env, e)) &&
	       validate_layer(l->value, may_read, e) && rules_fold(l->value, e);
}

static bool assemble(struct config *c, const struct strv *env, struct err *e)
{
	/* All are prepared first, since a higher layer may say what a project can do. */
	for (struct layer *l = c->layers; l; l = l->next)
		if (!l->held && !prepare(c, l, env, e))
			return fail_in(e, "%s", l->source);
	for (struct layer *l = c->layers; l; l = l->next) {
		if (l->held)
			continue;
		if (l->kind == LAYER_PROJECT && !project_restrict(c, l, e))
			return fail_in(e, "%s", l->source);
		rules_warn(c, l);
		merge_layer(c, l);
	}
	return consistency_check(c, e);
}

static bool awaits_trust(const struct layer *l)
{
	return l->held || (l->kind == LAYER_PROJECT && !l->trusted);
}

/* The configuration without the layers that await trust. Every call must pass its rules too, which
 * is why an untrusted project can only tighten. NULL if those layers set no rule or agent. */
static struct config *merge_trusted(const struct config *c, const struct invocation *i)
{
	const struct layer *l = c->layers;
	while (l && !(awaits_trust(l) &&
		      (json_at(l->value, "permission") || json_at(l->value, "agent"))))
		l = l->next;
	if (!l)
		return NULL;
	struct config *trusted = config_new(i);
	trusted->layers = c->layers;
	for (l = c->layers; l; l = l->next)
		if (!awaits_trust(l))
			merge_layer(trusted, l);
	return trusted;
}

bool config_build(const struct invocation *i, bool preview, struct config **out, struct err *e)
{
	AUTO(config) struct config *c = config_new(i);
	if (!sources_read(c, i, preview, e) || !assemble(c, &i->env, e)) {
		e->kind = ERR_CONFIG;
		return false;
	}
	c->trusted = merge_trusted(c, i);
	*out = TAKE(c, NULL);
	return true;
}

static bool serves(const struct cached *entry, const struct invocation *i)
{
	struct config *c = entry->config;
	return c && str_eq(c->directory, i->directory) && str_eq(c->dirs.home, i->dirs.home) &&
	       str_eq(c->dirs.config, i->dirs.config) && str_eq(c->dirs.data, i->dirs.data) &&
	       str_eq(entry->flags[0], i->sandbox_mode) &&
	       str_eq(entry->flags[1], i->sandbox_backend) &&
	       str_eq(entry->flags[2], i->sandbox_on_unavailable) &&
	       inputs_same_variables(&c->inputs, &i->env);
}

/* The entry that serves i, or else the one that was used least recently. */
static struct cached *entry_for(const struct invocation *i)
{
	struct cached *entry = cache;
	while (entry + 1 < cache + CACHE_SIZE && !serves(entry, i))
		entry++;
	return entry;
}

static struct cached *move_to_front(struct cached *entry)
{
	struct cached used = *entry;
	memmove(cache + 1, cache, (entry - cache) * sizeof(*cache));
	cache[0] = used;
	return cache;
}

struct config *config_recall(const struct invocation *i)
{
	struct cached *entry = entry_for(i);
	return serves(entry, i) ? config_ref(move_to_front(entry)->config) : NULL;
}

bool config_refresh(const struct invocation *i, struct config *known, struct config **out,
		    struct err *e)
{
	return (known && inputs_same_paths(&known->inputs)) || config_build(i, false, out, e);
}

void config_remember(const struct invocation *i, struct config *c)
{
	const char *flags[] = { i->sandbox_mode, i->sandbox_backend, i->sandbox_on_unavailable };
	struct cached *entry = move_to_front(entry_for(i));
	drop_config(&entry->config);
	entry->config = config_ref(c);
	for (size_t n = 0; n < COUNT(flags); n++) {
		free(entry->flags[n]);
		entry->flags[n] = xstrdup(flags[n]);
	}
}

bool config_load(const struct invocation *i, struct config **out, struct err *e)
{
	AUTO(config) struct config *known = config_recall(i);
	struct config *fresh = NULL;
	if (!config_refresh(i, known, &fresh, e))
		return false;
	if (fresh)
		config_remember(i, fresh);
	*out = fresh ?: TAKE(known, NULL);
	return true;
}
