/* Noting the state of everything in a repository's metadata that decides what Git runs. */
#include "daemon/sandbox/git/state.h"

#include "common/file.h"
#include "common/link_walk.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/format/git/config.h"

#include <fcntl.h>
#include <sys/stat.h>

static const char *const text_files[] = { "config", "config.worktree", "commondir",
					  "rebase-merge/git-rebase-todo", NULL };

char *git_state_of(const char *path, bool with_text)
{
	struct stat st;
	if (lstat(path, &st) < 0)
		return xformat("%c", STATE_ABSENT);
	AUTO(mem) char *target = S_ISLNK(st.st_mode) ? link_read(path) : NULL;
	if (target)
		return xformat("%c%s", STATE_LINK, target);
	AUTO(buf) struct buf state = { 0 };
	struct err e;
	buf_add_char(&state, st.st_nlink > 1 ? STATE_SHARED_TEXT : STATE_TEXT);
	if (with_text && S_ISREG(st.st_mode) && file_read(path, GIT_CONFIG_MAX, &state, &e) &&
	    strlen(state.data) == state.size)
		return buf_take(&state);
	/* No command can set a file's change time back. */
	return xformat("%c%ju %jd %jd.%ld", STATE_OTHER, (uintmax_t)st.st_ino, (intmax_t)st.st_size,
		       (intmax_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);
}

struct walk {
	const char *store;
	json_object *states;
	void (*visit)(void *data, const char *path);
	void *data;
	bool rebasing;
};

static void note(struct walk *w, const char *path, bool with_text)
{
	w->visit(w->data, path);
	AUTO(mem) char *state = git_state_of(path, with_text);
	if (*state != STATE_ABSENT)
		json_object_object_add(w->states, path_within(path, w->store),
				       json_object_new_string(state));
}

/* Appends a directory's entries. A link in its place, or one that cannot be listed, is noted whole.
 */
static void list(struct walk *w, const char *directory, struct strv *out)
{
	struct stat st;
	if (lstat(directory, &st) < 0 || S_ISREG(st.st_mode))
		return;
	w->visit(w->data, directory);
	AUTO(strv) struct strv names = { 0 };
	if (!S_ISDIR(st.st_mode) || !file_list(directory, &names))
		note(w, directory, false);
	STRV_EACH (name, &names)
		strv_push(out, path_join(directory, name));
}

static void walk_store(struct walk *w, const char *directory);

/* A submodule's name may hold slashes, so its directory may be at any depth. */
static void walk_nested(struct walk *w, const char *directory)
{
	AUTO(strv) struct strv entries = { 0 };
	list(w, directory, &entries);
	STRV_EACH (entry, &entries) {
		AUTO(mem) char *head = path_join(entry, "HEAD");
		struct stat st;
		if (lstat(entry, &st) == 0 && S_ISDIR(st.st_mode) && lstat(head, &st) == 0 &&
		    !S_ISDIR(st.st_mode))
			walk_store(w, entry);
		else
			walk_nested(w, entry);
	}
}

static void walk_store(struct walk *w, const char *directory)
{
	w->visit(w->data, directory);
	for (const char *const *name = text_files; *name; name++) {
		AUTO(mem) char *path = path_join(directory, *name);
		note(w, path, true);
	}
	/* This may be a link, and so put the list of steps anywhere. */
	AUTO(mem) char *rebase = path_join(directory, "rebase-merge");
	w->rebasing |= faccessat(AT_FDCWD, rebase, F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	AUTO(mem) char *hooks = path_join(directory, "hooks");
	AUTO(mem) char *modules = path_join(directory, "modules");
	AUTO(mem) char *worktrees = path_join(directory, "worktrees");
	AUTO(strv) struct strv entries = { 0 };
	list(w, hooks, &entries);
	STRV_EACH (hook, &entries)
		if (!str_ends(hook, ".sample"))
			note(w, hook, false);
	walk_nested(w, modules);
	walk_nested(w, worktrees);
}

bool git_state_of_place(const char *place, bool is_directory, json_object *states,
			void (*visit)(void *data, const char *path), void *data)
{
	struct walk w = { place, states, visit, data, false };
	if (is_directory)
		walk_store(&w, place);
	else
		note(&w, place, true);
	return !w.rebasing;
}

char *git_state_target(const char *marker, const char *state)
{
	const char *named = *state == STATE_LINK ? state + 1 : str_after(state + 1, "gitdir: ");
	if (!named || *state == STATE_OTHER)
		return NULL;
	size_t size = strlen(named);
	while (*state != STATE_LINK && size && strchr("\r\n", named[size - 1]))
		size--;
	AUTO(mem) char *name = xstrndup(named, size);
	AUTO(mem) char *directory = path_parent(marker);
	AUTO(mem) char *joined = path_join(directory, name);
	AUTO(mem) char *clean = path_clean("/", joined);
	return realpath(joined, NULL) ?: file_real_path(clean);
}
