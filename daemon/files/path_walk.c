/* Finding the one name, free of links, of the file that a call spells. */
#include "daemon/files/path_walk.h"

#include "common/link_walk.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_names.h"
#include "daemon/permission/path_rules.h"
#include "daemon/sandbox/policy.h"

enum { ALIKE_MAX = 10 };

char *path_walk_private(const struct path_walk *w, const char *path)
{
	return w->host_view ? NULL : policy_private_path(&w->authority->policy, path);
}

/* The walk looks at nothing in procfs or in a hidden place, where its result would tell of what may
 * not be seen. */
static bool may_look(const struct path_walk *w, const char *path, const char *private)
{
	return !path_within(path, "/proc") &&
	       policy_access(&w->authority->policy, private ?: path).kind != PATH_HIDDEN;
}

static char *tell_apart(const char *shown, const struct strv *names)
{
	struct buf text = { 0 };
	buf_printf(&text, "%s stands for %zu names that look alike. Spell the one you mean:", shown,
		   names->count);
	for (size_t i = 0; i < names->count && i < ALIKE_MAX; i++) {
		buf_add_str(&text, i ? " or " : " ");
		file_name_spell(&text, names->items[i]);
	}
	return buf_take(&text);
}

/* Goes to the name that the last segment was shown for, or refuses if that could be several. */
static void find_true_name(struct path_walk *w, struct link_walk *at)
{
	AUTO(strv) struct strv names = { 0 };
	AUTO(mem) char *parent = path_parent(at->path.data);
	AUTO(mem) char *private = path_walk_private(w, parent);
	if (may_look(w, parent, private))
		file_name_find(private ?: parent, path_name(at->path.data), &names);
	AUTO(mem) char *found = names.count == 1 ? path_join(parent, names.items[0]) : NULL;
	if (found)
		link_walk_move(at, found);
	else if (names.count)
		w->refusal = tell_apart(at->path.data, &names);
}

static void follow_any_link(struct path_walk *w, struct link_walk *at)
{
	const char *path = at->path.data;
	AUTO(mem) char *private = path_walk_private(w, path), *target = link_read(private ?: path);
	if (!target || !may_look(w, path, private))
		return;
	bool is_last = !at->rest[strspn(at->rest, "/")];
	bool agent_writes = private || path_is_inside(&w->authority->gate, path);
	if (link_walk_is_spent(at) || (is_last ? w->through_link : agent_writes)) {
		w->refusal =
			xformat("%s is a symbolic link to `%s`. File tools follow only one link, "
				"and only as a path's last part: give the real path",
				path, target);
		return;
	}
	w->through_link |= is_last;
	link_walk_follow(at, target);
}

void path_walk(struct path_walk *w, const char *spelled)
{
	const struct invocation *i = w->authority->invocation;
	const struct sandbox_policy *policy = &w->authority->policy.confinement;
	bool at_home = str_eq(spelled, "~") || str_after(spelled, "~/");
	AUTO(mem) char *way = xformat("%s%s", at_home ? i->dirs.home : "", spelled + at_home);
	AUTO(link_walk) struct link_walk at = link_walk_start(i->directory, way);
	while (!w->refusal && link_walk_next(&at)) {
		if (file_name_is_doubtful(path_name(at.path.data)))
			find_true_name(w, &at);
		if (strv_has(&policy->aliases, at.path.data))
			link_walk_move(&at, policy->workspace);
		/* The way to the workspace is known to have no links. */
		if (!w->refusal && !path_within(policy->workspace, at.path.data))
			follow_any_link(w, &at);
	}
	/* What is judged must lie at or below the place of a refusal, whose rules then count. */
	w->path = strstr(at.rest, "/..") ? xstrdup(at.path.data) : link_walk_result(&at);
}

char *path_walk_shown(const struct authority *a, const char *path)
{
	struct path_walk w = { .authority = a };
	if (!file_name_is_doubtful(path))
		return xstrdup(path);
	path_walk(&w, path);
	AUTO(mem) char *found = w.path, *refusal = w.refusal;
	return xstrdup(refusal ? path : found);
}
