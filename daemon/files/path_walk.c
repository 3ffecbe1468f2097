/* Finding the one name, free of links, of the file that a call spells. */
#include "daemon/files/path_walk.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_names.h"
#include "daemon/permission/path_rules.h"
#include "daemon/sandbox/policy.h"

#include <limits.h>

enum { LINKS_MAX = 40, ALIKE_MAX = 10 };

char *path_walk_private(const struct path_walk *w, const char *path)
{
	return w->host_view ? NULL : policy_private_path(&w->authority->policy, path);
}

static void move_to(struct path_walk *w, char *take_path)
{
	free(w->path);
	w->path = take_path;
}

/* The walk looks at nothing in procfs or in a hidden place, where its result would tell of what may
 * not be seen. */
static bool may_look(const struct path_walk *w, const char *private)
{
	return !path_within(w->path, "/proc") &&
	       policy_access(&w->authority->policy, private ?: w->path).kind != PATH_HIDDEN;
}

/* NULL unless the walk stands on a link. */
static char *link_here(const struct path_walk *w, bool *agent_writes)
{
	AUTO(mem) char *private = path_walk_private(w, w->path);
	char target[PATH_MAX];
	ssize_t size = readlink(private ?: w->path, target, sizeof(target));
	if (size <= 0 || !may_look(w, private))
		return NULL;
	*agent_writes = private || path_is_inside(&w->authority->gate, w->path);
	return xstrndup(target, size);
}

static char *tell_apart(const struct path_walk *w, const struct strv *names)
{
	struct buf text = { 0 };
	buf_printf(&text,
		   "%s stands for %zu names that look alike. Spell the one you mean:", w->path,
		   names->count);
	for (size_t i = 0; i < names->count && i < ALIKE_MAX; i++) {
		buf_add_str(&text, i ? " or " : " ");
		file_name_spell(&text, names->items[i]);
	}
	return buf_take(&text);
}

/* Goes to the name that a segment was shown for. False if that could be several. */
static bool enter(struct path_walk *w, const char *segment)
{
	AUTO(strv) struct strv names = { 0 };
	if (file_name_is_doubtful(segment)) {
		AUTO(mem) char *private = path_walk_private(w, w->path);
		if (may_look(w, private))
			file_name_find(private ?: w->path, segment, &names);
	}
	move_to(w, path_clean(w->path, names.count == 1 ? names.items[0] : segment));
	if (names.count > 1)
		w->refusal = tell_apart(w, &names);
	return names.count <= 1;
}

/* What is judged must lie at or below the place of a refusal, whose rules then count. */
static void stop(struct path_walk *w, const char *rest)
{
	if (!strstr(rest, "/.."))
		move_to(w, path_clean(w->path, rest + strspn(rest, "/")));
}

static bool is_last(const char *rest)
{
	return !rest[strspn(rest, "/")];
}

/* Returns what is left to walk after following a link, or NULL once the walk is over. */
static char *walk_to_link(struct path_walk *w, const char *rest, bool may_follow)
{
	const struct sandbox_policy *policy = &w->authority->policy.confinement;
	if (*rest == '/')
		move_to(w, xstrdup("/"));
	while (*(rest += strspn(rest, "/"))) {
		AUTO(mem) char *segment = xstrndup(rest, strcspn(rest, "/"));
		rest += strlen(segment);
		if (!enter(w, segment)) {
			stop(w, rest);
			return NULL;
		}
		if (strv_has(&policy->aliases, w->path))
			move_to(w, xstrdup(policy->workspace));
		bool agent_writes = false;
		if (path_within(policy->workspace, w->path)) /* which is canonical */
			continue;
		AUTO(mem) char *target = link_here(w, &agent_writes);
		if (!target)
			continue;
		if (!may_follow || (is_last(rest) ? w->through_link : agent_writes)) {
			w->refusal = xformat(
				"%s is a symbolic link to `%s`. File tools follow only one link, "
				"and only as a path's last part: give the real path",
				w->path, target);
			stop(w, rest);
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

char *path_walk_shown(const struct authority *a, const char *path)
{
	struct path_walk w = { .authority = a };
	if (!file_name_is_doubtful(path))
		return xstrdup(path);
	path_walk(&w, path);
	if (w.refusal)
		move_to(&w, xstrdup(path));
	free(w.refusal);
	return w.path;
}
