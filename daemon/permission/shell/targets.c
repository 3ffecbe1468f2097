/* The files that an operand names. */
#include "daemon/permission/shell/targets.h"

#include "common/link_walk.h"
#include "common/path.h"
#include "common/strv.h"

#include <dirent.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/stat.h>

enum { MATCHES_MAX = 256 };

/* Links in these lead to the daemon's own descriptors, and not to the command's. */
static bool is_per_process(const char *path)
{
	return path_within(path, "/proc") || path_within(path, "/dev/fd") ||
	       str_after(path, "/dev/std");
}

static bool look_up(struct lookups *l, const char *path, mode_t *mode)
{
	struct stat status;
	*mode = 0;
	if (path_within(l->canonical, path)) {
		*mode = S_IFDIR;
	} else if (l->left && !is_per_process(path)) {
		l->left--;
		*mode = lstat(path, &status) == 0 ? status.st_mode : 0;
	}
	return *mode;
}

/* Follows links as far as the path exists, and takes the rest as text. */
static char *resolve(struct lookups *l, const char *path, bool follow_last, mode_t *mode)
{
	AUTO(link_walk) struct link_walk w = link_walk_start("/", path);
	*mode = S_IFDIR;
	while (link_walk_next(&w) && look_up(l, w.path.data, mode)) {
		if (!S_ISLNK(*mode) || (!*w.rest && !follow_last))
			continue;
		AUTO(mem) char *target = link_walk_is_spent(&w) ? NULL : link_read(w.path.data);
		if (!target)
			break;
		link_walk_follow(&w, target);
		*mode = S_IFDIR;
	}
	return link_walk_result(&w);
}

struct target target_of(struct arena *a, struct lookups *l, const char *directory, const char *name,
			bool follow_last)
{
	AUTO(mem) char *joined = path_join(*name == *HOLE ? "" : directory, name);
	const char *in_root = str_after(joined, "/proc/self/root/");
	const char *path = in_root ? in_root - 1 : joined;
	struct target t = { .named = arena_take(a, path_clean("", path)) };
	if (*path != '/' && !strchr(t.named, *HOLE))
		t.named = HOLE;
	t.resolved = *path == '/' ? arena_take(a, resolve(l, path, follow_last, &t.mode)) : t.named;
	return t;
}

/* Appends the paths that match `pattern` below `directory`. */
static void match(struct lookups *l, const char *directory, const char *pattern, struct strv *out)
{
	const char *wild = strpbrk(pattern, "*?[");
	if (!wild) {
		strv_push(out, path_join(directory, pattern));
		return;
	}
	const char *slash = memrchr(pattern, '/', wild - pattern),
		   *start = slash ? slash + 1 : pattern;
	const char *end = strchrnul(wild, '/');
	AUTO(mem) char *above = xstrndup(pattern, start - pattern);
	AUTO(mem) char *segment = xstrndup(start, end - start);
	AUTO(mem) char *parent = path_join(directory, above);
	DIR *listing = l->left && end - start <= NAME_MAX ? opendir(parent) : NULL;
	l->left -= l->left > 0;
	for (const struct dirent *entry;
	     listing && l->left && out->count < MATCHES_MAX && (entry = readdir(listing));) {
		l->left--;
		if (str_eq(entry->d_name, ".") || str_eq(entry->d_name, "..") ||
		    fnmatch(segment, entry->d_name, FNM_PERIOD) != 0)
			continue;
		AUTO(mem) char *found = path_join(parent, entry->d_name);
		if (*end)
			match(l, found, end + strspn(end, "/"), out);
		else
			strv_add(out, found);
	}
	if (listing)
		closedir(listing);
}

struct targets targets_of(struct arena *a, struct lookups *l, const char *directory,
			  const struct operand *file)
{
	/* Removing or moving a link leaves what it points to alone. */
	bool follow = file->access < ACCESS_MOVE;
	struct targets all = { 0 };
	*ARENA_PUSH(a, all.items, all.count) = target_of(a, l, directory, file->arg.text, follow);
	if (!file->arg.glob || strlen(file->arg.text) > PATH_MAX || *all.items[0].named != '/')
		return all;
	AUTO(strv) struct strv matches = { 0 };
	/* One wide wildcard must not use up what the other operands need. */
	struct lookups share = { l->canonical, l->left / 4 };
	l->left -= share.left;
	match(&share, directory, file->arg.text, &matches);
	STRV_EACH (path, &matches)
		*ARENA_PUSH(a, all.items, all.count) = target_of(a, &share, "/", path, follow);
	l->left += share.left;
	return all;
}
