/* Learning a project's secrets. */
#include "daemon/secrets/secrets.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/mask/variables.h"
#include "daemon/sandbox/policy.h"
#include "daemon/secrets/finder.h"
#include "daemon/secrets/sources.h"
#include "daemon/secrets/tracked.h"

#include <sys/queue.h>
#include <uv.h>

enum { PROJECTS_MAX = 16 };

struct waiter {
	STAILQ_ENTRY(waiter) link;
	struct authority *authority;
	struct strv files;
	struct values configured;
	secrets_cb *done;
	void *data;
};

STAILQ_HEAD(waiters, waiter);

struct project {
	TAILQ_ENTRY(project) link;
	char *root;
	struct secrets *secrets;
	struct waiters waiting;
	bool busy;

	/* While it is busy, the rest is the work's alone. */
	uv_work_t work;
	struct waiters served;
	struct finder *finder;
	struct secret_sources sources;
	struct tracked_search search;
	bool searching;
	struct values values;
	struct secrets *newer; /* if the values have changed */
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
static void project_work(uv_work_t *work)
{
	struct project *p = OWNER(work, struct project, work);
	size_t changes = p->values.changes;
	AUTO(strv) struct strv files = { 0 };
	struct waiter *w;
	STAILQ_FOREACH(w, &p->served, link)
	{
		strv_extend(&files, w->files.items);
		consider_environment(&p->values, &w->authority->invocation->env);
		values_merge(&p->values, &w->configured);
	}
	finder_update(p->finder, &files);
	secret_sources_update(&p->sources, &files, &p->values);
	if (tracked_begin(&p->search, p->root, &p->values) || STAILQ_EMPTY(&p->served))
		p->searching = tracked_advance(&p->search, &p->values);
	if (p->values.changes != changes)
		p->newer = secrets_new(&p->values);
}

static void project_start(struct project *p);

static void project_on_worked(uv_work_t *work, UNUSED int status)
{
	struct project *p = OWNER(work, struct project, work);
	if (p->newer) {
		drop_secrets(&p->secrets);
		p->secrets = TAKE(p->newer, NULL);
	}
	while (!STAILQ_EMPTY(&p->served)) {
		AUTO(mem) struct waiter *w = STAILQ_FIRST(&p->served);
		STAILQ_REMOVE_HEAD(&p->served, link);
		drop_authority(&w->authority);
		drop_strv(&w->files);
		drop_values(&w->configured);
		if (w->done)
			w->done(w->data, secrets_ref(p->secrets));
	}
	p->busy = false;
	if (!STAILQ_EMPTY(&p->waiting) || (p->searching && !host.draining))
		project_start(p);
}

static void project_start(struct project *p)
{
	p->busy = true;
	STAILQ_CONCAT(&p->served, &p->waiting);
	uv_queue_work(uv_default_loop(), &p->work, project_work, project_on_worked);
}

static void project_free(uv_work_t *work)
{
	struct project *p = OWNER(work, struct project, work);
	finder_free(p->finder);
	drop_secret_sources(&p->sources);
	drop_tracked_search(&p->search);
	drop_values(&p->values);
	free(p->root);
}

static void project_on_freed(uv_work_t *work, UNUSED int status)
{
	free(OWNER(work, struct project, work));
}

/* One whose secrets a call or a turn holds is in use. */
static void forget_idle(void)
{
	for (struct project *p = TAILQ_FIRST(&projects), *next; p && project_count >= PROJECTS_MAX;
	     p = next) {
		next = TAILQ_NEXT(p, link);
		if (p->busy || secrets_are_shared(p->secrets))
			continue;
		TAILQ_REMOVE(&projects, p, link);
		project_count--;
		drop_secrets(&p->secrets);
		uv_queue_work(uv_default_loop(), &p->work, project_free, project_on_freed);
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
		STAILQ_INIT(&p->waiting);
		STAILQ_INIT(&p->served);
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
	struct waiter *w = NEW(struct waiter);
	*w = (struct waiter){ .authority = authority_ref(a), .done = done, .data = data };
	for (size_t i = 0; files && i < files->count; i++) {
		char *private = policy_private_path(&a->policy, files->items[i]);
		if (private)
			strv_push(&w->files, private);
		strv_add(&w->files, files->items[i]);
	}
	consider_config(&w->configured, a);
	STAILQ_INSERT_TAIL(&p->waiting, w, link);
	if (!p->busy)
		project_start(p);
}
