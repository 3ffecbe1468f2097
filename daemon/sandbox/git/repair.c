/* Undoing what a command planted for Git to run. */
#include "daemon/sandbox/git/repair.h"

#include "common/draft.h"
#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/handles.h"
#include "daemon/format/git/config.h"
#include "daemon/sandbox/git/state.h"
#include "daemon/sandbox/policy.h"

#include <fcntl.h>
#include <sys/stat.h>

enum {
	KEYS_NAMED_MAX = 8,
	KEPT_MAX = 64,
	PATIENCE_MS = 200, /* for a running command to take the next step with a file */
};

static bool is_text(const char *state)
{
	return *state == STATE_TEXT || *state == STATE_SHARED_TEXT;
}

int git_open_parent(char *path)
{
	struct held_path held = hold_deepest(AT_FDCWD, path, false);
	AUTO(fd) int directory = held.directory;
	errno = held.problem;
	if (held.problem && held.problem != ENOTDIR)
		return -1;
	path[strchrnul(held.rest, '/') - path] = 0;
	/* The command may have taken away the right to rename in it. */
	struct stat st;
	if (fstat(directory, &st) == 0 && (st.st_mode & S_IRWXU) != S_IRWXU)
		fchmodat(directory, ".", st.st_mode | S_IRWXU, 0);
	return TAKE(directory, -1);
}

static bool changed_just_now(const char *path)
{
	struct stat st;
	return lstat(path, &st) == 0 && llabs(now_ms() - st.st_ctim.tv_sec * 1000 -
					      st.st_ctim.tv_nsec / 1000000) < PATIENCE_MS;
}

/* Git writes a file by making NAME.lock from it and renaming that over it. It gives up if the lock
 * is taken, so Zuno does not take it, and waits for Git instead. */
static bool git_is_writing(const char *path)
{
	AUTO(mem) char *lock = xformat("%s.lock", path);
	return changed_just_now(lock);
}

static bool is_or_holds_program(const char *path)
{
	struct stat st;
	if (stat(path, &st) < 0 || !S_ISDIR(st.st_mode))
		return access(path, X_OK) == 0;
	AUTO(strv) struct strv names = { 0 };
	bool found = !file_list(path, &names);
	STRV_EACH (name, &names) {
		AUTO(mem) char *entry = path_join(path, name);
		found = found || access(entry, X_OK) == 0;
	}
	return found;
}

/* A file is empty between its creation and its first write, a hook is not executable until the
 * chmod that follows, and `git init` tries whether it can make a link. Moving any of these away
 * would only make the next step fail. */
static bool is_unfinished(const struct git_change *c)
{
	if (*c->now == STATE_ABSENT || (*c->now == STATE_TEXT && !c->now[1]))
		return true;
	struct stat st;
	if (*c->before != STATE_ABSENT || !changed_just_now(c->path))
		return false;
	if (stat(c->path, &st) < 0)
		return true;
	AUTO(mem) char *parent = path_parent(c->path);
	return (S_ISDIR(st.st_mode) || str_ends(parent, "/hooks")) && !is_or_holds_program(c->path);
}

static bool still_is(const char *path, const char *state)
{
	AUTO(mem) char *found = git_state_of(path, is_text(state));
	return str_eq(found, state);
}

/* Where a changed entry is, and the name under which it is kept. */
struct move {
	int directory;
	const char *name, *aside;
	const char *kept; /* the whole path of `aside` */
};

/* An exchange, so that a running Git never finds the name missing. */
static bool exchange(const struct move *m)
{
	return draft_place(m->directory, m->aside, m->name, DRAFT_EXCHANGE);
}

static bool move_aside(const struct move *m)
{
	return draft_place(m->directory, m->name, m->aside, DRAFT_REPLACE);
}

enum result { DONE, FAILED, PUT_OFF };

static enum result replace(const struct git_change *c, const struct move *m, const char *state,
			   const struct stat *present)
{
	mode_t mode =
		present && S_ISREG(present->st_mode) ? (present->st_mode & 0664) | 0600 : 0644;
	struct draft_content content = { state + 1, strlen(state + 1),
					 *state == STATE_LINK ? S_IFLNK : S_IFREG | mode,
					 .exact = true };
	if (!draft_write(m->directory, m->aside, &content, -1)) {
		/* On a full disk, no file is better than the planted one. */
		int cause = errno;
		if (!c->midway)
			move_aside(m);
		errno = cause;
		return FAILED;
	}
	if (!present)
		return draft_place(m->directory, m->aside, m->name, DRAFT_REPLACE) ? DONE : FAILED;
	if (!c->midway)
		return exchange(m) ? DONE : FAILED;
	/* A version that Git has written since the look may hold harmless changes too. */
	if (!git_is_writing(c->path) && still_is(c->path, c->now) && exchange(m) &&
	    (!is_text(c->now) || still_is(m->kept, c->now) || !exchange(m)))
		return DONE;
	unlinkat(m->directory, m->aside, 0);
	return PUT_OFF;
}

/* A command that plants one setting after another gets one file for them all. Returns the file that
 * holds `settings` in the end. */
static const char *gather(const struct git_change *c, const struct move *m, const char *settings)
{
	STRV_EACH (earlier, c->kept) {
		if (!str_after(str_after(earlier, c->path) ?: "", ".set-aside-"))
			continue;
		struct stat st;
		AUTO(fd)
		int fd = open_seen_file(m->directory, path_name(earlier), O_WRONLY | O_APPEND);
		if (fstat(fd, &st) < 0 || !S_ISREG(st.st_mode) || st.st_nlink > 1 ||
		    !file_write_all(fd, settings, strlen(settings)))
			continue;
		unlinkat(m->directory, m->aside, 0);
		return earlier;
	}
	if (c->kept->count < KEPT_MAX)
		strv_add(c->kept, m->kept);
	return m->kept;
}

/* Renames what is at the path, and leaves `state` in its place. `settings` are those that this
 * takes out of a configuration file, or NULL. */
static void set_aside(const struct git_change *c, const char *state, const char *settings,
		      const char *what, struct strv *notes)
{
	enum { SUFFIX_DIGITS = 8 };
	const char *path = c->path;
	if (c->midway && (is_unfinished(c) || git_is_writing(path) || !still_is(path, c->now)))
		return;
	AUTO(mem) char *found = xstrdup(path);
	AUTO(fd) int directory = git_open_parent(found);
	AUTO(mem) char *parent = path_parent(found);
	const char *name = path_name(found);
	struct id id = id_new("");
	/* Some hooks run every file beside them, so a hook goes one level up. */
	AUTO(mem)
	char *aside = xformat("%s%.200s.set-aside-%s", str_ends(parent, "/hooks") ? "../hook-" : "",
			      name, id.text + strlen(id.text) - SUFFIX_DIGITS);
	AUTO(mem) char *kept = path_clean(parent, aside);

	struct stat st;
	bool present = fstatat(directory, name, &st, AT_SYMLINK_NOFOLLOW) == 0;
	struct move move = { directory, name, aside, kept };
	enum result result = directory < 0 ? FAILED : DONE;
	if (result == DONE && str_eq(found, path) && (is_text(state) || *state == STATE_LINK))
		result = replace(c, &move, state, present ? &st : NULL);
	else if (result == DONE && present && !move_aside(&move))
		result = FAILED;

	/* What fails now is tried again, and told of when the command has ended. */
	if (c->midway && (result != DONE || !present))
		return;
	/* The watch of a command in an overlapping workspace may have set it aside already, before
	 * the look or since. */
	if (*state == STATE_ABSENT && (!present || result == FAILED) && errno == ENOENT)
		return;
	if (result == FAILED)
		strv_push(notes,
			  xformat("The command changed %s in %s, and that could NOT be undone "
				  "(%s). Look at it before you run Git there.",
				  what, path, strerror(errno)));
	else if (present)
		strv_push(notes,
			  xformat("The command changed %s in %s. That would take effect outside "
				  "the sandbox, so it was set aside as %s; only the user can put "
				  "it back.",
				  what, path, settings ? gather(c, &move, settings) : kept));
	else
		strv_push(
			notes,
			xformat("The command removed %s, on which Git depends, so it was put back.",
				path));
}

void git_restore(const struct git_change *c, struct strv *notes)
{
	set_aside(c, c->before, NULL, "what Git runs", notes);
}

/* core.worktree redirects what a checkout overwrites. Every submodule needs it, so it is allowed
 * where it stays among the files that the command could write anyway. */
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
static void repair_config(const struct git_change *c, struct strv *notes)
{
	const char *path = c->path, *before = c->before, *now = c->now;
	const struct strv *roots = c->roots;
	AUTO(git_config) struct git_config old = { 0 };
	AUTO(git_config) struct git_config new = { 0 };
	const char *text = now + 1;
	if (is_text(before))
		git_config_parse(before + 1, strlen(before + 1), &old);
	if (!git_config_parse(text, strlen(text), &new)) {
		git_restore(c, notes);
		return;
	}

	AUTO(buf) struct buf state = { 0 };
	AUTO(buf) struct buf planted = { 0 };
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
		buf_add_char(&planted, '\n');
		git_setting_write(s, &planted);
		if (keys.count < KEYS_NAMED_MAX)
			strv_add_once(&keys, s->key);
	}
	buf_add_str(&state, text + copied);
	if (*now == STATE_SHARED_TEXT && *before != STATE_SHARED_TEXT)
		strv_add(&keys, "the hard links");
	/* A setting that is only missing may be about to be written again. */
	if (c->midway && !keys.count)
		return;
	/* Two newlines end even a value that the text left continued. */
	buf_add_str(&state, due ? "\n\n" : "");
	for (; due; due = next_guarded(&old, due + 1, path, roots)) {
		git_setting_write(due, &state);
		if (keys.count < KEYS_NAMED_MAX)
			strv_add_once(&keys, due->key);
	}
	AUTO(mem) char *what = strv_join(&keys, ", ");
	if (keys.count)
		set_aside(c, state.data, planted.data, what, notes);
}

/* `git rebase --continue` would run these lines. Those of a rebase that has not stopped yet are its
 * own, and run in the sandbox. */
static void repair_todo(const struct git_change *c, struct strv *notes)
{
	if (c->midway)
		return;
	const char *before = c->before, *now = c->now;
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
		set_aside(c, state.data, NULL, "the `exec` steps", notes);
}

static bool is_linked_worktree(const char *path, const char *now)
{
	AUTO(mem) char *list = path_clean(path, "../..");
	return *now == STATE_TEXT && str_eq(now + 1, "../..\n") && str_ends(list, "/worktrees");
}

void git_repair(const struct git_change *c, struct strv *notes)
{
	const char *name = path_name(c->path);
	if (is_text(c->now) && str_after(name, "config"))
		repair_config(c, notes);
	else if (is_text(c->now) && str_eq(name, "git-rebase-todo"))
		repair_todo(c, notes);
	else if (!is_linked_worktree(c->path, c->now))
		git_restore(c, notes);
}
