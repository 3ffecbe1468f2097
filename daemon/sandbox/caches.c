/* The rebuildable caches that a confined command may write, privately. */
#include "daemon/sandbox/caches.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/digest.h"
#include "daemon/base/host.h"
#include "daemon/sandbox/home_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>
#include <uv.h>

#define DOOMED ".doomed"

enum { DAY_SECONDS = 24 * 60 * 60, UNUSED_DAYS_MAX = 30 };

/* A tool that is not here keeps to the main cache, or has no place that can be rebuilt. */
static const struct cache {
	const char *variable; /* NULL if none moves it */
	const char *usual;    /* under home; NULL if that is within the main cache or another row */
} caches[] = {
	{ "npm_config_cache", ".npm" },
	{ "YARN_GLOBAL_FOLDER", ".yarn/berry" },
	{ "BUN_INSTALL_CACHE_DIR", ".bun/install/cache" },
	{ "CARGO_HOME", ".cargo" },
	{ "GOPATH", "go" },
	{ "GRADLE_USER_HOME", ".gradle" },
	{ "NUGET_PACKAGES", ".nuget/packages" },
	{ NULL, ".local/share/pnpm/store" },
	{ "MAVEN_USER_HOME", ".m2" },
	{ NULL, ".ivy2" },
	{ NULL, ".ccache" },
	{ "CCACHE_DIR", NULL },
	{ "GOCACHE", NULL },
	{ "GOMODCACHE", NULL },
	{ "PIP_CACHE_DIR", NULL },
	{ "UV_CACHE_DIR", NULL },
};

char *caches_store(const char *workspace)
{
	char *store = xformat("%s/caches/%.24s", host.dirs.data, digest_of_str(workspace).hex);
	struct stat st;
	if (stat(store, &st) == 0 && time(NULL) - st.st_mtime > DAY_SECONDS)
		utimensat(AT_FDCWD, store, NULL, 0);
	return store;
}

static struct {
	uv_timer_t timer;
	uv_work_t work;
	struct strv doomed;
} pruning;

static void remove_doomed(UNUSED uv_work_t *work)
{
	struct err ignored; /* tried again at the next round */
	STRV_EACH (store, &pruning.doomed)
		file_remove_tree(store, &ignored);
}

static void pruning_on_removed(UNUSED uv_work_t *work, UNUSED int status)
{
	drop_strv(&pruning.doomed);
}

/* A store is renamed here on the loop, so that no command gets one that is being removed. */
static void doom_if_unused(const char *directory, const char *name)
{
	AUTO(mem) char *store = path_join(directory, name);
	AUTO(mem) char *doomed = xformat("%s%s", store, str_ends(name, DOOMED) ? "" : DOOMED);
	struct stat st;
	if (str_eq(store, doomed) ||
	    (lstat(store, &st) == 0 && (time(NULL) - st.st_mtime) / DAY_SECONDS > UNUSED_DAYS_MAX &&
	     rename(store, doomed) == 0))
		strv_add_once(&pruning.doomed, doomed);
}

static void pruning_on_due(UNUSED uv_timer_t *timer)
{
	AUTO(mem) char *directory = path_join(host.dirs.data, "caches");
	AUTO(strv) struct strv names = { 0 };
	if (pruning.doomed.count || !file_list(directory, &names))
		return;
	STRV_EACH (name, &names)
		if (*name != '.')
			doom_if_unused(directory, name);
	if (pruning.doomed.count)
		uv_queue_work(uv_default_loop(), &pruning.work, remove_doomed, pruning_on_removed);
}

void caches_prune_daily(void)
{
	uv_timer_init(uv_default_loop(), &pruning.timer);
	uv_timer_start(&pruning.timer, pruning_on_due, 0, DAY_SECONDS * 1000ULL);
}

/* NULL unless the variable holds an absolute path. */
static char *named_by(const struct invocation *i, const char *variable)
{
	const char *named = variable ? env_get(&i->env, variable) : NULL;
	return named && *named == '/' ? path_clean("/", named) : NULL;
}

static char *main_cache(const struct invocation *i)
{
	return named_by(i, "XDG_CACHE_HOME") ?: path_join(i->dirs.home, ".cache");
}

static void find_usual(const struct invocation *i, struct strv *out)
{
	const char *names[COUNT(caches) + 1] = { 0 };
	for (size_t n = 0, count = 0; n < COUNT(caches); n++)
		if (caches[n].usual)
			names[count++] = caches[n].usual;
	home_files_find(i->dirs.home, names, out);
}

void caches_find(const struct invocation *i, struct strv *out)
{
	AUTO(mem) char *shared = main_cache(i);
	struct err ignored;
	if (access(shared, F_OK) == 0 || file_make_dirs(shared, 0700, &ignored))
		strv_push(out, TAKE(shared, NULL));
	find_usual(i, out);
	for (const struct cache *c = caches; c < caches + COUNT(caches); c++) {
		AUTO(mem) char *place = named_by(i, c->variable);
		if (place && access(place, F_OK) == 0)
			strv_push(out, TAKE(place, NULL));
	}
}

/* Only Maven's wrapper reads MAVEN_USER_HOME. Moving the JVM's home, not the repository, leaves the
 * last word to the user's settings. The options are split at spaces. */
static void redirect_maven(const char *instead, struct strv *env)
{
	AUTO(mem) char *home = path_parent(instead);
	AUTO(mem)
	char *options = xformat("-Duser.home=%s %s", home, env_get(env, "MAVEN_OPTS") ?: "");
	if (!strpbrk(home, " \t\n"))
		env_set(env, "MAVEN_OPTS", options);
}

void caches_redirect(const struct invocation *i, struct strv *env)
{
	AUTO(mem) char *shared = main_cache(i);
	AUTO(strv) struct strv present = { 0 };
	find_usual(i, &present);
	for (const struct cache *c = caches; c < caches + COUNT(caches); c++) {
		if (!c->variable || !c->usual || env_get(env, c->variable))
			continue;
		AUTO(mem) char *usual = path_join(i->dirs.home, c->usual);
		AUTO(mem) char *instead = xformat("%s/home/%s", shared, c->usual);
		if (strv_has(&present, usual))
			continue;
		env_set(env, c->variable, instead);
		if (str_eq(c->usual, ".m2"))
			redirect_maven(instead, env);
	}
}
