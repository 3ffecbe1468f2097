/* Whether a command visibly destroys a file that undo could not bring back. */
#include "daemon/permission/shell/unprotected.h"

#include "common/buf.h"
#include "common/mem.h"
#include "common/path.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>

/* Past this many, a pattern is taken to match. */
enum { COMPARISONS_MAX = 500000 };

/* The list dates from the last scan, so a file in it may be gone. A `.git` that is a plain file
 * only points to the history, and holds none. */
static bool is_still_there(const char *path)
{
	struct stat st;
	return lstat(path, &st) == 0 && (S_ISDIR(st.st_mode) || !str_ends(path, "/.git"));
}

/* A directory that is unprotected as a whole, at or above a path. */
static const char *find_above(const struct strv *paths, const char *path)
{
	AUTO(mem) char *directory = path_join(path, "");
	for (char *slash; (slash = strrchr(directory, '/')); *slash = 0) {
		slash[1] = 0;
		if (strv_has_sorted(paths, directory))
			return paths->items[strv_seek(paths, directory)];
	}
	return NULL;
}

/* An unknown part may be anything, and a shell's wildcard stays within one name. */
static char *fnmatch_pattern(const char *path, bool glob, int *flags)
{
	struct buf pattern = { 0 };
	for (const char *at = path; *at; at++) {
		if (*at == '\\' || (!glob && strchr("*?[", *at)))
			buf_add_char(&pattern, '\\');
		buf_add_char(&pattern, *at == *HOLE ? '*' : *at);
	}
	if (!strchr(path, *HOLE))
		*flags |= FNM_PATHNAME | FNM_PERIOD;
	return buf_take(&pattern);
}

/* One of the paths that the target names, or with `whole_tree` holds. */
static const char *find_named(struct unprotected *u, const char *path, bool glob, bool whole_tree)
{
	int flags = whole_tree ? FNM_LEADING_DIR : 0;
	AUTO(mem) char *pattern = fnmatch_pattern(path, glob, &flags);
	AUTO(mem) char *known = xstrndup(path, strcspn(path, glob ? HOLE "*?[" : HOLE));
	for (size_t i = strv_seek(u->paths, known);
	     i < u->paths->count && str_after(u->paths->items[i], known); i++) {
		const char *candidate = u->paths->items[i];
		/* A search such as `find -name '*.pyc' -delete` could match within any `.git`, and
		 * is not asked about for that. */
		if (strchr(path, *HOLE) && str_ends(candidate, "/.git"))
			continue;
		if (++u->compared > COMPARISONS_MAX ||
		    (fnmatch(pattern, candidate, flags) == 0 && is_still_there(candidate)))
			return candidate;
	}
	return NULL;
}

static bool takes_whole_tree(const struct operand *file)
{
	return file->access == ACCESS_MOVE || (file->access == ACCESS_REMOVE && file->recursive);
}

/* `mode` is 0 if no file has that very name. */
static const char *find(struct unprotected *u, const struct operand *file, const char *path,
			mode_t mode)
{
	/* What `find` or `ls` is guessed to print has a wildcard that the shell never saw. */
	bool glob = file->arg.glob || (!mode && strchr(path, '*'));
	bool may_exist = mode || glob || strchr(path, *HOLE);
	if (*path != '/' || !may_exist || (S_ISDIR(mode) && !takes_whole_tree(file)))
		return NULL;
	return find_named(u, path, glob, takes_whole_tree(file)) ?: find_above(u->paths, path);
}

/* The disk and the list are as they were before the line, so a path that an earlier command moved
 * something to is looked up where that lies now. *path becomes that place. */
static const char *find_moved(struct unprotected *u, const struct operand *file, char **path)
{
	if (!*u->to)
		return NULL;
	const char *below = path_within(*path, u->to);
	if (!below)
		return takes_whole_tree(file) && path_within(u->to, *path) ? u->moved : NULL;
	free(TAKE(*path, path_clean(u->from, below)));
	struct stat st;
	return find(u, file, *path, lstat(*path, &st) == 0 ? st.st_mode : 0);
}

char *unprotected_loss(struct unprotected *u, const struct gate *g, const struct run *run,
		       const struct operand *file, const struct target *target)
{
	const char *workspace = g->invocation->directory;
	bool edits_in_place = file->access == ACCESS_CHANGE && among("sed perl", run->program);
	bool destroys = file->access >= ACCESS_OVERWRITE && file->access != ACCESS_OWN;
	if (!u->paths || !u->paths->count || !(destroys || edits_in_place))
		return NULL;
	AUTO(mem) char *path = xstrdup(target->resolved);
	const char *lost = find(u, file, path, target->mode) ?: find_moved(u, file, &path);
	/* A move loses nothing unless it leads out of the workspace. */
	if (file->access == ACCESS_MOVE) {
		if (lost) {
			*u = (struct unprotected){ u->paths, u->compared, lost, .moving = run };
			snprintf(u->from, sizeof(u->from), "%s", path);
		}
		return NULL;
	}
	if (TAKE(u->moving, NULL) == run && !lost && *path == '/') {
		AUTO(mem)
		char *to = path_clean(path, S_ISDIR(target->mode) ? path_name(u->from) : "");
		snprintf(u->to, sizeof(u->to), "%s", to);
		lost = path_within(to, workspace) ? NULL : u->moved;
	}
	if (!lost)
		return NULL;
	const char *shown = path_within(lost, workspace) ?: lost;
	return xformat("%s%s, which undo cannot bring back", str_ends(lost, "/") ? "files in " : "",
		       *shown ? shown : "the workspace");
}
