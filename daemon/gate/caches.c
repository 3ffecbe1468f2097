/* The rebuildable caches that a confined command may write, privately. */
#include "daemon/gate/caches.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/digest.h"
#include "daemon/gate/presence.h"
#include "daemon/host.h"

#include <sys/stat.h>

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
	{ NULL, ".m2" },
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
	return xformat("%s/caches/%.24s", host.dirs.data, digest_of_str(workspace).hex);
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
	static const char *names[COUNT(caches) + 1];
	for (size_t n = 0, count = 0; n < COUNT(caches); n++)
		if (caches[n].usual)
			names[count++] = caches[n].usual;
	presence_find(i->dirs.home, names, out);
}

void caches_find(const struct invocation *i, struct strv *out)
{
	AUTO(mem) char *shared = main_cache(i);
	if (mkdir(shared, 0700) == 0 || errno == EEXIST)
		strv_push(out, TAKE(shared, NULL));
	find_usual(i, out);
	for (const struct cache *c = caches; c < caches + COUNT(caches); c++) {
		AUTO(mem) char *place = named_by(i, c->variable);
		if (place && access(place, F_OK) == 0)
			strv_push(out, TAKE(place, NULL));
	}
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
		if (!strv_has(&present, usual))
			env_set(env, c->variable, instead);
	}
}
