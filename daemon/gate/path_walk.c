/* Finding the one name, free of links, of the file that a call spells. */
#include "daemon/gate/path_walk.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/gate/path_rules.h"
#include "daemon/gate/policy.h"

#include <limits.h>

enum { LINKS_MAX = 40 };

char *path_walk_private(const struct path_walk *w, const char *path)
{
	return w->host_view ? NULL : policy_private_path(w->authority, path);
}

static void move_to(struct path_walk *w, char *take_path)
{
	free(w->path);
	w->path = take_path;
}

/* NULL unless the walk stands on a link. It looks at none in procfs or in a hidden place, where the
 * result would tell of what may not be seen. */
static char *link_here(const struct path_walk *w, bool *agent_writes)
{
	AUTO(mem) char *private = path_walk_private(w, w->path);
	char target[PATH_MAX];
	if (path_within(w->path, "/proc"))
		return NULL;
	ssize_t size = readlink(private ?: w->path, target, sizeof(target));
	if (size <= 0 || policy_reach(w->authority, private ?: w->path).kind == REACH_HIDDEN)
		return NULL;
	*agent_writes = private || path_is_inside(&w->authority->gate, w->path);
	return xstrndup(target, size);
}

static bool is_last(const char *rest)
{
	return !rest[strspn(rest, "/")];
}

/* Returns what is left to walk after following a link, or NULL once the walk is over. */
static char *walk_to_link(struct path_walk *w, const char *rest, bool may_follow)
{
	const struct sandbox_policy *policy = &w->authority->policy;
	if (*rest == '/')
		move_to(w, xstrdup("/"));
	while (*(rest += strspn(rest, "/"))) {
		AUTO(mem) char *segment = xstrndup(rest, strcspn(rest, "/"));
		rest += strlen(segment);
		move_to(w, path_clean(w->path, segment));
		if (strv_has(&policy->aliases, w->path))
			move_to(w, xstrdup(policy->workspace));
		bool agent_writes = false;
		if (path_within(policy->workspace, w->path)) /* which is canonical */
			continue;
		AUTO(mem) char *target = link_here(w, &agent_writes);
		if (!target)
			continue;
		if (!may_follow || (is_last(rest) ? w->through_link : agent_writes)) {
			w->refusal = xformat("%s is a symbolic link to `%s`", w->path, target);
			/* What is judged must lie at or below the link, whose rules then count. */
			if (!strstr(rest, "/.."))
				move_to(w, path_clean(w->path, rest + strspn(rest, "/")));
			return NULL;
		}
		w->through_link |= is_last(rest);
		move_to(w, path_parent(w->path));
		return xformat("%s%s", target, rest);
	}
	return NULL;
}

void path_walk(struct path_walk *w, const char *spelled)
{
	const struct invocation *i = w->authority->invocation;
	bool at_home = str_eq(spelled, "~") || str_after(spelled, "~/");
	char *rest = at_home ? xformat("%s%s", i->dirs.home, spelled + 1) : xstrdup(spelled);
	w->path = xstrdup(i->directory);
	for (int links = 0; rest; links++) {
		AUTO(mem) char *walked = rest;
		rest = walk_to_link(w, walked, links < LINKS_MAX);
	}
}
