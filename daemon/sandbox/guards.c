/* The protected paths that only a look through the writable roots can find. */
#include "daemon/sandbox/guards.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/sandbox/autorun.h"
#include "daemon/sandbox/live_servers.h"
#include "daemon/sandbox/policy.h"
#include "daemon/sandbox/watched_tree.h"

/* Each costs a sandbox a few mounts. One beyond this is held if a command changes it. */
enum { AUTORUN_FILES_MAX = 128 };

static const char autorun_reason[] =
	"is protected: another agent or an editor starts programs from it, outside the sandbox. "
	"To propose a version, add `" AUTORUN_HELD "` to the protected name; the user's "
	"`zuno trust` then puts it in place";

static bool is_sought(const char *directory, const char *name)
{
	return servers_may_lock_with(name) || autorun_starts_at(directory, name);
}

__attribute__((constructor)) static void start_seeking(void)
{
	git_tree_seek(is_sought);
}

static void guard(struct authority *a, const char *path, const char *why, bool unwatched)
{
	struct sandbox_policy *p = &a->policy;
	if (strv_has(&p->protected, path))
		return;
	strv_add(&p->protected, path);
	strv_add(&a->guarded, path);
	strv_add(&a->guard_reasons, why);
	if (unwatched && !strv_has(&p->hidden, path))
		strv_add(&p->unwatched, path);
}

/* A server that stops removes its lock, which is no reason to stop a command. */
static void guard_servers(struct authority *a)
{
	const struct strv *roots = &a->policy.writable;
	AUTO(strv) struct strv found = { 0 };
	if (!git_tree_sought(roots, &found))
		servers_find_locks(roots, &found);
	STRV_EACH (path, &found) {
		if (!servers_may_lock_with(path_name(path)))
			continue;
		AUTO(strv) struct strv places = { 0 };
		AUTO(mem) char *real = file_real_path(path);
		AUTO(mem) char *why = servers_judge_lock(real, roots, &places);
		STRV_EACH (place, &places)
			guard(a, place, why, true);
	}
}

/* One that is missing needs an entry only if a link gives it another name. */
static void guard_autorun_file(struct authority *a, const char *path, bool linked)
{
	struct stat st;
	if (!linked && lstat(path, &st) < 0)
		return;
	bool present = access(path, F_OK) == 0;
	if (!present && errno != ENOENT)
		return;
	AUTO(mem) char *real = file_real_path(path);
	if (present && !str_eq(real, path))
		file_find_links(path, &a->policy.links);
	guard(a, real, autorun_reason, autorun_is_rewritten(path));
}

static void guard_autorun(struct authority *a)
{
	AUTO(strv) struct strv entries = { 0 };
	autorun_find_entries(&a->policy.writable, &entries);
	size_t most = a->guarded.count + AUTORUN_FILES_MAX;
	STRV_EACH (entry, &entries) {
		AUTO(strv) struct strv possible = { 0 };
		struct stat st;
		bool linked = lstat(entry, &st) == 0 && S_ISLNK(st.st_mode);
		autorun_list_possible(entry, &possible);
		STRV_EACH (path, &possible)
			if (a->guarded.count < most)
				guard_autorun_file(a, path, linked);
	}
}

void guards_add(struct authority *a)
{
	guard_servers(a);
	guard_autorun(a);
}

const char *guards_reason(const struct authority *a, const char *path, size_t root_size)
{
	for (size_t i = 0; i < a->guarded.count; i++)
		if (strlen(a->guarded.items[i]) >= root_size &&
		    path_within(path, a->guarded.items[i]))
			return a->guard_reasons.items[i];
	const char *relative = path + root_size;
	return root_size && autorun_covers(relative + (*relative == '/')) ? autorun_reason : NULL;
}

char *guards_describe_server(const struct authority *a)
{
	for (size_t i = 0; i < a->guarded.count; i++)
		if (!str_eq(a->guard_reasons.items[i], autorun_reason))
			return xformat("%s %s.", a->guarded.items[i], a->guard_reasons.items[i]);
	return NULL;
}
