/* The most that the broker grants, whatever a daemon asks. */
#include "broker/ceiling.h"

#include "common/path.h"

static bool confined_only;
static struct strv roots;

void ceiling_forbid_native(void)
{
	confined_only = true;
}

void ceiling_add_root(char *take_root)
{
	strv_push(&roots, take_root);
}

/* Where path leads, or will once its missing directories are made. The caller frees it. */
static char *destination(const char *path)
{
	char *real = realpath(path, NULL);
	if (real || str_eq(path, "/"))
		return real;
	AUTO(mem) char *parent = path_parent(path);
	AUTO(mem) char *real_parent = destination(parent);
	return real_parent ? path_join(real_parent, path_name(path)) : NULL;
}

static bool admit_path(const char *what, const char *path, struct err *e)
{
	if (!path || !roots.count)
		return true;
	AUTO(mem) char *real = destination(path);
	STRV_EACH (root, &roots)
		if (real && path_within(real, root))
			return true;
	return fail(e, ERR_DENIED, 0,
		    "the %s %s is outside the directories that zuno-broker may grant; its "
		    "administrator can add one with --root",
		    what, path);
}

bool ceiling_admits(const struct sandbox_policy *p, bool native, struct err *e)
{
	/* A native command could write outside every root. */
	if (native && (confined_only || roots.count))
		return fail(
			e, ERR_DENIED, 0,
			"zuno-broker was started with %s, and runs no command outside a sandbox",
			confined_only ? "--confined-only" : "--root");
	STRV_EACH (root, &p->writable)
		if (!admit_path("writable root", root, e))
			return false;
	return admit_path("workspace", p->workspace, e) &&
	       admit_path("temporary directory", p->tmp, e) &&
	       admit_path("cache store", p->cache_store, e);
}
