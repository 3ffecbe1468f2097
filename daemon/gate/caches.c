/* The rebuildable caches that a confined command may write, privately. */
#include "daemon/gate/caches.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/digest.h"
#include "daemon/host.h"

#include <sys/stat.h>

static const struct cache {
	const char *variable;
	const char *usual; /* under home; NULL if the tool keeps to the main cache by itself */
} caches[] = {
	{ "npm_config_cache", ".npm" },
	{ "npm_config_store_dir", ".local/share/pnpm/store" },
	{ "YARN_GLOBAL_FOLDER", ".yarn/berry" },
	{ "BUN_INSTALL_CACHE_DIR", ".bun/install/cache" },
	{ "CARGO_HOME", ".cargo" },
	{ "GOPATH", "go" },
	{ "GRADLE_USER_HOME", ".gradle" },
	{ "NUGET_PACKAGES", ".nuget/packages" },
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

/* NULL if the tool has no place of its own. */
static char *place_of(const struct cache *c, const struct invocation *i)
{
	const char *named = c->variable ? env_get(&i->env, c->variable) : NULL;
	if (named && *named == '/')
		return path_clean("/", named);
	return c->usual ? path_join(i->dirs.home, c->usual) : NULL;
}

static char *main_cache(const struct invocation *i)
{
	return place_of(&(struct cache){ "XDG_CACHE_HOME", ".cache" }, i);
}

void caches_find(const struct invocation *i, struct strv *out)
{
	AUTO(mem) char *shared = main_cache(i);
	if (mkdir(shared, 0700) == 0 || errno == EEXIST)
		strv_push(out, TAKE(shared, NULL));
	for (const struct cache *c = caches; c < caches + COUNT(caches); c++) {
		AUTO(mem) char *place = place_of(c, i);
		if (place && access(place, F_OK) == 0)
			strv_push(out, TAKE(place, NULL));
	}
}

void caches_redirect(const struct invocation *i, struct strv *env)
{
	AUTO(mem) char *shared = main_cache(i);
	for (const struct cache *c = caches; c < caches + COUNT(caches); c++) {
		if (!c->variable || !c->usual || env_get(env, c->variable))
			continue;
		AUTO(mem) char *place = place_of(c, i);
		AUTO(mem) char *instead = xformat("%s/home/%s", shared, c->usual);
		if (access(place, F_OK) < 0)
			env_set(env, c->variable, instead);
	}
}
