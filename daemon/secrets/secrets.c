/* Learning a project's secrets. */
#include "daemon/secrets/secrets.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/base/lane.h"
#include "daemon/mask/variables.h"
#include "daemon/sandbox/policy.h"
#include "daemon/secrets/finder.h"
#include "daemon/secrets/sources.h"
#include "daemon/secrets/tracked.h"

#include <sys/queue.h>

enum { PROJECTS_MAX = 16 };

struct project {
	TAILQ_ENTRY(project) link;
	char *root;
	char *lane;		 /* its own, so that a long search delays no other work there */
	struct secrets *secrets; /* as of the last update that has ended */
	size_t updates;		 /* that have not ended */

	/* The rest is touched only by work in the lane. */
	struct finder *finder;
	struct secret_sources sources;
	struct tracked_search search;
	struct values values;
};

/* Without an authority, it only takes the search of the tracked files one slice further. */
struct update {
	struct project *project;
	struct authority *authority;
	struct strv files;
	struct values configured;
	secrets_cb *done;
	void *data;
	struct secrets *newer; /* if the values have changed */
	bool searching;	       /* slices are left */
};

/* The least recently used comes first. */
static TAILQ_HEAD(, project) projects = TAILQ_HEAD_INITIALIZER(projects);
static size_t project_count;

static void consider_members(struct values *out, json_object *object)
{
	JSON_MEMBERS (name, value, object)
		if (json_object_is_type(value, json_type_string))
			values_consider(out, slice_of(name),
					slice_of(json_object_get_string(value)), SUSPECT_NOTHING);
}

static void consider_provider(struct values *out, json_object *entry)
{
	json_object *options = json_at(entry, "options");
	consider_members(out, options);
	consider_members(out, json_at(options, "headers"));
}

static void consider_config(struct values *out, const struct authority *a)
{
	static const char *const programs[] = { "mcp", "lsp", "formatter", "productAgent" };
	STRV_EACH (name, config_variables(a->config))
		values_consider(out, slice_of(name),
				slice_of(env_get(&a->invocation->env, name) ?: ""), SUSPECT_PLACE);
	JSON_MEMBERS (name, entry, config_get(a->config, "provider")) {
		consider_provider(out, entry);
		JSON_MEMBERS (id, model, json_at(entry, "models"))
			consider_provider(out, model);
	}
	for (size_t i = 0; i < COUNT(programs); i++)
		JSON_MEMBERS (name, entry, config_get(a->config, programs[i])) {
			consider_members(out, json_at(entry, "environment"));
			consider_members(out, json_at(entry, "headers"));
		}
}

/* Those that commands are given all the same, by sandbox.passEnv or full access, need it most. */
static void consider_environment(struct values *out, const struct strv *env)
{
	STRV_EACH (entry, env) {
		const char *equals = strchr(entry, '=');
		if (equals && credential_variable(entry))
			values_consider(out, (struct slice){ entry, equals - entry },
					slice_of(equals + 1), SUSPECT_NOTHING);
	}
}

/* A call waits for the first slice of a search only. Until a later one finds a value in a tracked
 * file, it is masked everywhere. */
static void update_work(void *data)
{
	struct update *u = data;
	struct project *p = u->project;
	size_t changes = p->values.changes;
	if (u->authority)
		consider_environment(&p->values, &u->authority->invocation->env);
	values_merge(&p->values, &u->configured);
	finder_update(p->finder, &u->files);
	secret_sources_update(&p->sources, &u->files, &p->values);
	if (tracked_begin(&p->search, p->root, &p->values) || !u->authority)
		tracked_advance(&p->search, &p->values);
	u->searching = p->search.sought.count;
	if (p->values.changes != changes)
		u->newer = secrets_new(&p->values);
}

static void update_start(struct project *p, struct update *take_u);

static void update_on_done(void *data)
{
	AUTO(mem) struct update *u = data;
	struct project *p = u->project;
	if (u->newer) {
		drop_secrets(&p->secrets);
		p->secrets = u->newer;
	}
	drop_authority(&u->authority);
	drop_strv(&u->files);
	drop_values(&u->configured);
	if (u->done)
		u->done(u->data, secrets_ref(p->secrets));
	if (!--p->updates && u->searching && !host.draining)
		update_start(p, NEW(struct update));
}

static void update_start(struct project *p, struct update *take_u)
{
	take_u->project = p;
	p->updates++;
	lane_run(p->lane, update_work, update_on_done, take_u);
}

static void project_close(void *data)
{
	struct project *p = data;
	finder_free(p->finder);
	drop_secret_sources(&p->sources);
	drop_tracked_search(&p->search);
	drop_values(&p->values);
	free(p->root);
	free(p->lane);
}

/* One whose secrets a call or a turn holds is in use. */
static void forget_idle(void)
{
	for (struct project *p = TAILQ_FIRST(&projects), *next; p && project_count >= PROJECTS_MAX;
	     p = next) {
		next = TAILQ_NEXT(p, link);
		if (p->updates || secrets_are_shared(p->secrets))
			continue;
		TAILQ_REMOVE(&projects, p, link);
		project_count--;
		drop_secrets(&p->secrets);
		lane_run(p->lane, project_close, free, p);
	}
}

static struct project *project_for(const char *root)
{
	struct project *p = TAILQ_FIRST(&projects);
	while (p && !str_eq(p->root, root))
		p = TAILQ_NEXT(p, link);
	if (p) {
		TAILQ_REMOVE(&projects, p, link);
	} else {
		forget_idle();
		project_count++;
		p = NEW(struct project);
		*p = (struct project){ .root = xstrdup(root), .finder = finder_new(root) };
		p->lane = xformat("secrets of %s", root);
	}
	TAILQ_INSERT_TAIL(&projects, p, link);
	return p;
}

/* A repository of dotfiles does not make all of home the project. */
static const char *root_of(const struct authority *a)
{
	const struct invocation *i = a->invocation;
	const char *worktree = config_worktree(a->config);
	return path_within(i->directory, worktree) && !path_within(i->dirs.home, worktree)
		       ? worktree
		       : i->directory;
}

void secrets_load(struct authority *a, const struct strv *files, secrets_cb *done, void *data)
{
	struct project *p = project_for(root_of(a));
	/* An update that has yet to start will see all that this one would. */
	if (!done && p->updates > 1)
		return;
	struct update *u = NEW(struct update);
	*u = (struct update){ .authority = authority_ref(a), .done = done, .data = data };
	for (size_t i = 0; files && i < files->count; i++) {
		char *private = policy_private_path(&a->policy, files->items[i]);
		if (private)
			strv_push(&u->files, private);
		strv_add(&u->files, files->items[i]);
	}
	consider_config(&u->configured, a);
	update_start(p, u);
}
