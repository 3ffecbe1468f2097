/* Undoing what a command planted for Git to run. */
#include "daemon/gate/git_repair.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/gate/git_config.h"
#include "daemon/gate/git_state.h"
#include "daemon/gate/policy.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

enum { KEYS_NAMED_MAX = 8 };

static bool is_text(const char *state)
{
	return *state == STATE_TEXT || *state == STATE_SHARED_TEXT;
}

/* Opens the directory above a path without following a link, since another command may be at work
 * there. If it meets one, `path` is cut to end with it. */
static int open_parent(char *path)
{
	AUTO(fd) int directory = open("/", O_PATH | O_CLOEXEC);
	for (char *name = path + 1, *end; (end = strchr(name, '/')); name = end + 1) {
		*end = 0;
		int below = openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (below < 0)
			return errno == ENOTDIR ? TAKE(directory, -1) : -1;
		*end = '/';
		close(directory);
		directory = below;
	}
	/* The command may have taken away the right to rename in it. */
	struct stat st;
	if (fstat(directory, &st) == 0 && (st.st_mode & S_IRWXU) != S_IRWXU)
		fchmodat(directory, ".", st.st_mode | S_IRWXU, 0);
	return TAKE(directory, -1);
}

/* Makes `name` anew in a state, under another name first so that Git never sees half of it. */
static bool put_back(int directory, const char *name, const char *state, mode_t mode)
{
	if (*state == STATE_LINK)
		return symlinkat(state + 1, directory, name) == 0;
	if (!is_text(state))
		return true;
	struct id draft = id_new("zuno");
	AUTO(fd)
	int fd = openat(directory, draft.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd >= 0 && file_write_all(fd, state + 1, strlen(state + 1)) &&
	       fchmod(fd, mode) == 0 && renameat(directory, draft.text, directory, name) == 0;
}

/* Renames what is at `path`, and leaves `state` in its place. */
static void set_aside(const char *path, const char *state, const char *what, struct strv *notes)
{
	enum { SUFFIX_DIGITS = 8 };
	AUTO(mem) char *found = xstrdup(path);
	AUTO(fd) int directory = open_parent(found);
	AUTO(mem) char *parent = path_parent(found);
	const char *name = path_name(found);
	struct id id = id_new("");
	/* Some hooks run every file beside them, so a hook goes one level up. */
	AUTO(mem)
	char *aside = xformat("%s%.200s.set-aside-%s", str_ends(parent, "/hooks") ? "../hook-" : "",
			      name, id.text + strlen(id.text) - SUFFIX_DIGITS);
	AUTO(mem) char *kept = path_clean(parent, aside);

	struct stat st = { .st_mode = 0644 };
	bool present = fstatat(directory, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
	mode_t mode = S_ISREG(st.st_mode) ? (st.st_mode & 0664) | 0600 : 0644;
	if (directory < 0 || (present && renameat(directory, name, directory, aside) < 0) ||
	    (str_eq(found, path) && !put_back(directory, name, state, mode)))
		strv_push(notes,
			  xformat("The command changed %s in %s, and that could NOT be undone "
				  "(%s). Look at it before you run Git there.",
				  what, path, strerror(errno)));
	else if (present)
		strv_push(notes,
			  xformat("The command changed %s in %s. That would take effect outside "
				  "the sandbox, so it was set aside as %s; only the user can put "
				  "it back.",
				  what, path, kept));
	else
		strv_push(
			notes,
			xformat("The command removed %s, on which Git depends, so it was put back.",
				path));
}

void git_restore(const char *path, const char *before, struct strv *notes)
{
	set_aside(path, before, "what Git runs", notes);
}

/* A submodule's configuration says where its files are. */
static bool is_allowed(const struct git_setting *s, const char *path, const struct strv *roots)
{
	if (!str_eq(s->key, "core.worktree") || !s->value)
		return git_setting_is_inert(s);
	AUTO(mem) char *store = path_parent(path);
	AUTO(mem) char *named = path_clean(store, s->value);
	AUTO(mem) char *worktree = file_real_path(named);
	return policy_covers(roots, worktree) && !strstr(worktree, "/.git/") &&
	       !str_ends(worktree, "/.git");
}

static const struct git_setting *next_guarded(const struct git_config *c,
					      const struct git_setting *from, const char *path,
					      const struct strv *roots)
{
	while (from < c->settings + c->count && is_allowed(from, path, roots))
		from++;
	return from < c->settings + c->count ? from : NULL;
}

/* Keeps the harmless changes, and leaves the other settings as they were, in their old order. */
static void repair_config(const char *path, const char *before, const char *now,
			  const struct strv *roots, struct strv *notes)
{
	AUTO(git_config) struct git_config old = { 0 };
	AUTO(git_config) struct git_config new = { 0 };
	const char *text = now + 1;
	if (is_text(before))
		git_config_parse(before + 1, strlen(before + 1), &old);
	if (!git_config_parse(text, strlen(text), &new)) {
		git_restore(path, before, notes);
		return;
	}

	AUTO(buf) struct buf state = { 0 };
	AUTO(strv) struct strv keys = { 0 };
	buf_add_char(&state, STATE_TEXT);
	size_t copied = 0;
	const struct git_setting *due = next_guarded(&old, old.settings, path, roots);
	for (const struct git_setting *s = new.settings; (s = next_guarded(&new, s, path, roots));
	     s++) {
		if (due && str_eq(s->key, due->key) && str_eq(s->value, due->value)) {
			due = next_guarded(&old, due + 1, path, roots);
			continue;
		}
		buf_add(&state, text + copied, s->start - copied);
		copied = s->end;
		if (keys.count < KEYS_NAMED_MAX)
			strv_add_once(&keys, s->key);
	}
	buf_add_str(&state, text + copied);
	/* Two newlines end even a value that the text left continued. */
	buf_add_str(&state, due ? "\n\n" : "");
	for (; due; due = next_guarded(&old, due + 1, path, roots)) {
		git_setting_write(due, &state);
		if (keys.count < KEYS_NAMED_MAX)
			strv_add_once(&keys, due->key);
	}
	if (*now == STATE_SHARED_TEXT && *before != STATE_SHARED_TEXT)
		strv_add(&keys, "the hard links");
	AUTO(mem) char *what = strv_join(&keys, ", ");
	if (keys.count)
		set_aside(path, state.data, what, notes);
}

/* `git rebase --continue` would run these lines. */
static void repair_todo(const char *path, const char *before, const char *now, struct strv *notes)
{
	AUTO(buf) struct buf state = { 0 };
	buf_add_char(&state, STATE_TEXT);
	for (const char *at = now + 1; *at;) {
		size_t size = strcspn(at, "\n");
		AUTO(mem) char *line = xstrndup(at, size + 1);
		at += strlen(line);
		const char *verb = line + strspn(line, " \t\r");
		const char *known = is_text(before) ? strstr(before + 1, line) : NULL;
		if ((*verb != 'x' && !str_after(verb, "exec")) ||
		    (known && (known == before + 1 || known[-1] == '\n')))
			buf_add_str(&state, line);
	}
	if (state.size != strlen(now))
		set_aside(path, state.data, "the `exec` steps", notes);
}

static bool is_linked_worktree(const char *path, const char *now)
{
	AUTO(mem) char *list = path_clean(path, "../..");
	return *now == STATE_TEXT && str_eq(now + 1, "../..\n") && str_ends(list, "/worktrees");
}

void git_repair(const char *path, const char *before, const char *now, const struct strv *roots,
		struct strv *notes)
{
	const char *name = path_name(path);
	if (is_text(now) && str_after(name, "config"))
		repair_config(path, before, now, roots, notes);
	else if (is_text(now) && str_eq(name, "git-rebase-todo"))
		repair_todo(path, before, now, notes);
	else if (!is_linked_worktree(path, now))
		git_restore(path, before, notes);
}
