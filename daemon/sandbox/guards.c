/* The protected paths that only a look through the writable roots can find. */
#include "daemon/sandbox/guards.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/config/agent_work.h"
#include "daemon/sandbox/autorun.h"
#include "daemon/sandbox/live_servers.h"
#include "daemon/sandbox/policy.h"
#include "daemon/sandbox/root_index.h"

/* Each costs a sandbox a few mounts. One beyond this is held if a command changes it. */
enum { AUTORUN_FILES_MAX = 128 };

static const char autorun_reason[] =
	"is protected: another agent or an editor starts programs from it, outside the sandbox. "
	"To propose a version, add `" AUTORUN_HELD "` to the protected name; the user's "
	"`zuno trust` then puts it in place";

static void guard(struct resolved_policy *r, const char *path, const char *why, bool unwatched)
{
	struct sandbox_policy *p = &r->confinement;
	if (strv_has(&p->protected, path))
		return;
	strv_add(&p->protected, path);
	strv_add(&r->guarded, path);
	strv_add(&r->guard_reasons, why);
	if (unwatched && !strv_has(&p->hidden, path))
		strv_add(&p->unwatched, path);
}

/* These are `unwatched`: a server that stops removes its lock, which must not stop a command. */
static void guard_servers(struct resolved_policy *r, struct root_index *index)
{
	const struct strv *roots = &r->confinement.writable;
	if (index->partial)
		servers_find_locks(roots, &index->locks);
	STRV_EACH (path, &index->locks) {
		AUTO(strv) struct strv places = { 0 };
		AUTO(mem) char *real = file_real_path(path);
		AUTO(mem) char *why = servers_judge_lock(real, roots, &places);
		STRV_EACH (place, &places)
			guard(r, place, why, true);
	}
}

/* The file tools refuse a missing one by its name. It needs an entry here only where it lies behind
 * a link, and so could be written under another name. */
static void guard_autorun_file(struct resolved_policy *r, const char *path, bool linked)
{
	struct stat st;
	if (!linked && lstat(path, &st) < 0)
		return;
	bool present = access(path, F_OK) == 0;
	if (!present && errno != ENOENT)
		return;
	/* A harmless one that came with a clone or a scaffold gets no mount, which would keep
	 * commands from removing that project again. It is held if one of them arms it. */
	if (present && !linked && !autorun_is_rewritten(path) && !autorun_is_armed(path) &&
	    agent_work_made(host.dirs.data, path, false))
		return;
	AUTO(mem) char *real = file_real_path(path);
	if (present && !str_eq(real, path))
		file_find_links(path, &r->confinement.links);
	guard(r, real, autorun_reason, autorun_is_rewritten(path));
}

static void guard_autorun(struct resolved_policy *r, const struct strv *entries)
{
	size_t most = r->guarded.count + AUTORUN_FILES_MAX;
	STRV_EACH (entry, entries) {
		AUTO(strv) struct strv possible = { 0 };
		struct stat st;
		bool linked = lstat(entry, &st) == 0 && S_ISLNK(st.st_mode);
		autorun_list_possible(entry, &possible);
		STRV_EACH (path, &possible)
			if (r->guarded.count < most)
				guard_autorun_file(r, path, linked);
	}
}

void guards_add(struct resolved_policy *r)
{
	AUTO(root_index) struct root_index index = root_index_read(&r->confinement.writable, false);
	guard_servers(r, &index);
	guard_autorun(r, &index.autorun);
}

const char *guards_reason(const struct resolved_policy *r, const char *path, size_t root_size)
{
	for (size_t i = 0; i < r->guarded.count; i++)
		if (strlen(r->guarded.items[i]) >= root_size &&
		    path_within(path, r->guarded.items[i]))
			return r->guard_reasons.items[i];
	const char *relative = path + root_size;
	return root_size && autorun_covers(relative + (*relative == '/')) ? autorun_reason : NULL;
}

bool guards_would_hold(const struct resolved_policy *r, const char *path)
{
	size_t root_size = policy_depth(&r->confinement.writable, path);
	for (AUTO(mem) char *at = xstrdup(path); strlen(at) > root_size; *strrchr(at, '/') = 0) {
		AUTO(mem) char *held = xformat("%s" AUTORUN_HELD, at);
		if (access(held, F_OK) == 0)
			return false;
	}
	return guards_reason(r, path, root_size);
}

char *guards_describe_server(const struct resolved_policy *r)
{
	for (size_t i = 0; i < r->guarded.count; i++)
		if (!str_eq(r->guard_reasons.items[i], autorun_reason))
			return xformat("%s %s.", r->guarded.items[i], r->guard_reasons.items[i]);
	return NULL;
}
