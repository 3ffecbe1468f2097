/* Looking up a policy's paths on the disk. */
#include "broker/linux/survey.h"

#include "broker/linux/child.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <inttypes.h>
#include <sys/stat.h>

struct surveyor {
	const struct sandbox_policy *policy;
	struct places *places;
	struct err *e;
};

static void add(struct surveyor *s, const char *path, unsigned roles, const struct stat *st,
		char *take_source)
{
	*PUSH(s->places->items, s->places->count) = (struct place){
		.path = xstrdup(path),
		.roles = roles,
		.directory = !st || S_ISDIR(st->st_mode),
		.object = { st ? st->st_dev : 0, st ? st->st_ino : 0 },
		.source = take_source,
	};
}

/* The canonical path, which the caller frees, or NULL and errno. Most paths are missing, and one
 * system call shows that. */
static char *resolve(const char *path, struct stat *st)
{
	return stat(path, st) == 0 ? file_real_path(path) : NULL;
}

/* Whether an earlier command may have arranged what lies on the way to path. */
static bool commands_control(const struct surveyor *s, const char *path)
{
	return path_within_any(path, &s->policy->writable);
}

/* A path that is missing needs no guard, and is skipped. One that cannot be examined is refused if
 * it lies in a writable place: a command could have made a directory unsearchable so that the next
 * sandbox leaves what is in it unguarded, and that sandbox's command could undo the change. */
static bool skip_absent(struct surveyor *s, const char *path)
{
	if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || !commands_control(s, path))
		return true;
	return fail(s->e, ERR_SANDBOX, errno,
		    "cannot guard %s; make the directories above it searchable again", path);
}

static bool add_root(struct surveyor *s, const char *what, const char *path, unsigned role)
{
	struct stat st;
	AUTO(mem) char *real = resolve(path, &st);
	if (!real || !S_ISDIR(st.st_mode))
		return fail(s->e, ERR_SANDBOX, real ? ENOTDIR : errno, "cannot use the %s %s", what,
			    path);
	if (!str_eq(real, path))
		return fail(s->e, ERR_SANDBOX, 0,
			    "the %s %s leads through a symbolic link; name %s instead", what, path,
			    real);
	if (path_within(path, "/proc") || path_within(path, "/sys") || str_eq(path, "/dev"))
		return fail(s->e, ERR_SANDBOX, 0, "%s belongs to the kernel, and cannot be a %s",
			    path, what);
	add(s, path, role, &st, NULL);
	return true;
}

static unsigned watch_role(const struct surveyor *s, const char *path)
{
	return strv_has(&s->policy->unwatched, path) ? ROLE_UNWATCHED : 0;
}

static bool add_protected(struct surveyor *s, const char *path)
{
	struct stat st;
	if (lstat(path, &st) < 0)
		return skip_absent(s, path);
	if (S_ISLNK(st.st_mode))
		return fail(s->e, ERR_SANDBOX, 0,
			    "the protected path %s is a symbolic link, which a command could "
			    "replace; put the real file or directory in its place",
			    path);
	AUTO(mem) char *real = file_real_path(path);
	add(s, real, ROLE_PROTECTED | watch_role(s, path), &st, NULL);
	return true;
}

static bool add_link(struct surveyor *s, const char *path)
{
	struct stat st;
	if (lstat(path, &st) < 0)
		return skip_absent(s, path);
	AUTO(mem) char *parent = path_parent(path);
	AUTO(mem) char *real_parent = file_real_path(parent);
	AUTO(mem) char *place = path_join(real_parent, path_name(path));
	add(s, place, S_ISLNK(st.st_mode) ? ROLE_HELD_LINK : ROLE_PROTECTED, &st, NULL);
	return true;
}

static bool add_hidden(struct surveyor *s, const char *path)
{
	struct stat st;
	AUTO(mem) char *real = resolve(path, &st);
	if (!real)
		return skip_absent(s, path);
	if (str_eq(real, "/"))
		return fail(s->e, ERR_SANDBOX, 0, "the hidden path %s would hide everything", path);
	add(s, real, ROLE_HIDDEN | watch_role(s, path), &st, NULL);
	const struct strv *pairs = &s->policy->stand_ins;
	for (size_t i = 0; i + 1 < pairs->count; i += 2)
		if (str_eq(pairs->items[i], path))
			s->places->items[s->places->count - 1].text = pairs->items[i + 1];
	return true;
}

/* For a path that gives access: no link is followed that a command could have planted. */
static char *resolve_grant(const struct surveyor *s, const char *path, struct stat *st)
{
	AUTO(mem) char *real = resolve(path, st);
	return real && (str_eq(real, path) || !commands_control(s, path)) ? TAKE(real, NULL) : NULL;
}

static void add_exposed(struct surveyor *s, const char *path)
{
	struct stat st;
	AUTO(mem) char *real = resolve_grant(s, path, &st);
	if (real)
		add(s, real, ROLE_EXPOSED, &st, NULL);
	if (real && !str_eq(real, path))
		add(s, path, ROLE_ALIAS, NULL, xstrdup(real));
}

/* A directory of Zuno's own, made on demand. The caller frees the canonical path. */
static char *resolve_private(const char *path, struct stat *st, struct err *e)
{
	if (lstat(path, st) < 0 && !file_make_dirs(path, 0700, e))
		return NULL;
	char *real = lstat(path, st) == 0 && S_ISDIR(st->st_mode) ? file_real_path(path) : NULL;
	if (!real)
		err_set(e, ERR_SANDBOX, 0, "%s is not a directory; remove it", path);
	else if ((st->st_mode & S_IRWXU) != S_IRWXU)
		chmod(real, S_IRWXU); /* a command has taken its permissions away */
	return real;
}

/* One name for each cache, short whatever the length of its path. */
static char *cache_source(const char *store, const char *path)
{
	uint32_t hash = 0;
	for (const char *at = path; *at; at++)
		hash = hash * 31 + (unsigned char)*at;
	const char *name = path_name(path);
	return xformat("%s/%.64s-%08" PRIx32 "/files", store, name + (*name == '.'), hash);
}

static bool add_caches(struct surveyor *s)
{
	AUTO(mem) char *store = NULL;
	STRV_EACH (path, &s->policy->caches) {
		struct stat st, store_st;
		AUTO(mem) char *real = resolve_grant(s, path, &st);
		if (!real || !S_ISDIR(st.st_mode))
			continue;
		if (!store && !(store = resolve_private(s->policy->cache_store, &store_st, s->e)))
			return false;
		add(s, real, ROLE_CACHE, &st, cache_source(store, real));
	}
	return true;
}

static bool add_temporary(struct surveyor *s, const char *path, const char *backing)
{
	struct stat st;
	AUTO(mem) char *real = resolve(path, &st);
	if (!real)
		return true;
	char *source = backing ? resolve_private(backing, &st, s->e) : NULL;
	if (backing && !source)
		return false;
	add(s, real, ROLE_TEMPORARY, &st, source);
	return true;
}

static bool check_shape(const struct sandbox_policy *p, struct err *e)
{
	if (p->mode == SANDBOX_FULL_ACCESS)
		return fail(e, ERR_SANDBOX, 0, "danger-full-access is not a confined mode");
	if (!p->workspace)
		return fail(e, ERR_SANDBOX, 0, "the policy has no workspace");
	if (p->mode == SANDBOX_READ_ONLY && p->writable.count)
		return fail(e, ERR_SANDBOX, 0, "a read-only policy has writable roots");
	if (p->caches.count && !p->cache_store)
		return fail(e, ERR_SANDBOX, 0, "the policy has caches, but no place to keep them");
	return true;
}

bool survey(const struct sandbox_policy *p, struct places *out, struct err *e)
{
	struct surveyor s = { .policy = p, .places = out, .e = e };
	if (!check_shape(p, e) || !add_root(&s, "workspace", p->workspace, ROLE_WORKSPACE))
		return false;
	STRV_EACH (path, &p->writable)
		if (!add_root(&s, "writable root", path, ROLE_WRITABLE))
			return false;
	STRV_EACH (path, &p->protected)
		if (!add_protected(&s, path))
			return false;
	STRV_EACH (path, &p->links)
		if (!add_link(&s, path))
			return false;
	STRV_EACH (path, &p->hidden)
		if (!add_hidden(&s, path))
			return false;
	STRV_EACH (path, &p->exposed)
		add_exposed(&s, path);
	STRV_EACH (path, &p->aliases)
		if (!str_eq(path, p->workspace))
			add(&s, path, ROLE_ALIAS, NULL, xstrdup(p->workspace));
	add(&s, "/dev", ROLE_DEV, NULL, NULL);
	add(&s, "/dev/shm", ROLE_TEMPORARY, NULL, NULL);
	add(&s, "/proc", ROLE_PROC, NULL, NULL);

	const char *helper = child_program_path();
	return (!helper || add_protected(&s, helper)) && add_temporary(&s, "/tmp", p->tmp) &&
	       add_temporary(&s, "/var/tmp", NULL) && add_caches(&s);
}
