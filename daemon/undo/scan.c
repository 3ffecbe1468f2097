/* Bringing a ledger up to date with the workspace. */
#include "daemon/undo/scan.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/file_clock.h"
#include "daemon/gate/policy.h"
#include "daemon/undo/blame.h"
#include "daemon/undo/git_index.h"
#include "daemon/undo/ignore.h"
#include "daemon/undo/snapshot.h"

#include <dirent.h>
#include <fcntl.h>
#include <uv.h>

enum {
	ENTRIES_MAX = 250000,
	DEPTH_MAX = 100,
	READING_MS = 5000, /* then files are only listed */
	WALKING_MS = 10000,
	HUGE_FOR_MS = 3600 * 1000, /* how long a tree that was too large is not tried again */
};

/* Where the ledger keeps the workspace's own entry, whose stamp is when it was found too large. */
#define ABOVE_ROOT "/"

struct scan {
	const struct scan_request *request;
	struct ledger *ledger;
	struct buf path; /* absolute, of what is being visited */
	size_t root_size;
	struct buf bytes;
	const char *pin; /* the only path to visit; NULL for all */
	uint64_t began_ns;
	size_t entries;
	bool huge;
};

struct repository {
	struct git_repo git;
	struct ignore excluded;
	struct strv tracked;
	bool tracked_known;
};

struct directory {
	char *path;
	int fd; /* -1 if it is not there */
	int depth;
	struct ignore ignore;
	struct repository *repository; /* NULL outside one */
	bool ignored;
	bool unknown;	    /* what it held was not captured, so that a new entry proves nothing */
	int64_t changed_at; /* its change time if that is recent, and otherwise its parent's */
};

static const char *relative(const struct scan *s)
{
	return s->path.size > s->root_size ? s->path.data + s->root_size + 1 : "";
}

static uint64_t elapsed_ms(const struct scan *s)
{
	return (uv_hrtime() - s->began_ns) / 1000000;
}

static bool stopped(const struct scan *s)
{
	return s->huge || *s->request->order == SCAN_ABORT || ledger_failed(s->ledger);
}

static bool is_hidden(const struct scan *s)
{
	return policy_reach(s->request->authority, s->path.data).kind == REACH_HIDDEN;
}

static void repository_load(struct repository *r)
{
	AUTO(mem) char *exclude = path_join(r->git.common_dir, "info/exclude");
	r->excluded.base = strlen(r->git.worktree) + !str_eq(r->git.worktree, "/");
	ignore_read(&r->excluded, AT_FDCWD, exclude);
}

static void drop_repository(struct repository *r)
{
	drop_git_repo(&r->git);
	drop_ignore(&r->excluded);
	drop_strv(&r->tracked);
}

/* Git does not ignore what it tracks. */
static bool is_tracked(const struct scan *s, struct repository *r)
{
	if (r && !TAKE(r->tracked_known, true))
		git_index_read(&r->git, &r->tracked);
	return r && git_index_holds(&r->tracked, s->path.data + r->excluded.base);
}

/* Whether a path is looked at even if it is ignored. */
static bool is_followed(const struct scan *s, const struct entry *old)
{
	return s->pin || (old->name && !s->request->fresh);
}

/* Whether a difference from `old` is something that happened during a turn. */
static bool is_news(const struct scan *s, const struct directory *in, const struct entry *old)
{
	return !s->request->fresh && (old->name || !in->unknown);
}

static int64_t capture(struct scan *s, const struct directory *in, const struct stat *st,
		       const struct entry *old, struct entry *new)
{
	bool retry = old->state.content == -GAP_IGNORED ||
		     (old->state.content < 0 && (s->request->fresh || s->pin));
	if (old->stamp == new->stamp && !old->racy && !retry)
		return old->state.content;
	new->racy = file_stamp_is_recent(st);
	if (is_hidden(s))
		return -GAP_HIDDEN;
	if ((s->request->fresh && *s->request->order == SCAN_HURRY) || elapsed_ms(s) > READING_MS)
		return -GAP_NO_ROOM;
	int64_t gap = snapshot_read(in->fd, new->name, st, &s->bytes);
	if (gap)
		return -gap;
	/* Undoing a move from a place that is not captured would remove the only copy. */
	if (is_news(s, in, old) && old->state.content >= 0 && old->inode != new->inode &&
	    snapshot_predates(in->fd, new->name, st, s->request->fresh_at))
		return ledger_find(s->ledger, &s->bytes) ?: -GAP_MOVED_IN;
	return ledger_keep(s->ledger, &s->bytes) ?: -GAP_NO_ROOM;
}

static void walk(struct scan *s, struct directory *d);

/* Visits what is below a path, or was. Returns its content, if it is a directory. */
static int64_t descend(struct scan *s, const struct directory *in, const struct stat *st,
		       const struct entry *old, bool ignored)
{
	AUTO(mem) char *path = xstrdup(relative(s));
	AUTO(fd) int fd = -1;
	if (S_ISDIR(st->st_mode)) {
		if (is_hidden(s))
			return -GAP_HIDDEN;
		if (in->depth == DEPTH_MAX)
			return -GAP_NO_ROOM;
		fd = openat(in->fd, path_name(s->path.data),
			    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0)
			return -GAP_UNREADABLE;
	}
	int64_t time = file_time(st->st_ctim);
	bool was_unknown = S_ISDIR(old->state.mode) && old->state.content < 0;
	struct directory d = { .path = path,
			       .fd = fd,
			       .depth = in->depth + 1,
			       .ignore = { &in->ignore, s->path.size + 1 },
			       .repository = in->repository,
			       .ignored = ignored,
			       .unknown = old->name ? was_unknown : in->unknown,
			       .changed_at = time < s->request->previous ? in->changed_at : time };
	/* A pin ends at its path, unless a directory has gone from there, with all that it held. */
	const char *pin = s->pin;
	bool at_pin = str_eq(pin, path);
	s->pin = at_pin ? NULL : pin;
	if (!at_pin || fd < 0)
		walk(s, &d);
	s->pin = pin;
	/* A pin sees too little of a directory to make it known. */
	return ignored || (s->pin && d.unknown) ? -GAP_IGNORED : 0;
}

static int64_t content_of(struct scan *s, const struct directory *in, const struct stat *st,
			  const struct entry *old, struct entry *new)
{
	bool is_directory = S_ISDIR(st->st_mode);
	bool ignored = in->ignored || ignore_matches(&in->ignore, s->path.data, is_directory);
	if (is_directory)
		return descend(s, in, st, old, ignored);
	bool had_entries = S_ISDIR(old->state.mode) || (old->name && !old->state.mode);
	if (had_entries || (s->pin && !str_eq(s->pin, relative(s))))
		descend(s, in, st, old, ignored);
	if (!st->st_mode)
		return 0;
	bool wanted = !ignored || s->pin ||
		      (is_followed(s, old) && old->state.content != -GAP_IGNORED) ||
		      is_tracked(s, in->repository);
	return wanted ? capture(s, in, st, old, new) : -GAP_IGNORED;
}

/* `old` is zeroed if the ledger has no entry. Until a fresh scan, one stays for what is missing, so
 * that its return is news even in an ignored directory. */
static void examine(struct scan *s, const struct directory *in, char *name, const struct entry *old)
{
	struct stat st = { 0 };
	if (in->fd >= 0 && (!in->ignored || is_followed(s, old) || is_tracked(s, in->repository)) &&
	    fstatat(in->fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
		return;
	if (!st.st_mode && !old->name && !s->pin)
		return;
	struct entry new = { .name = name };
	if (st.st_mode && str_eq(name, ".git")) { /* only its coming and going is noted */
		new = (struct entry){ name, { S_IFREG, -GAP_GIT }, .stamp = 1 };
	} else {
		new.state.mode = st.st_mode;
		new.inode = (int64_t)st.st_ino;
		new.stamp = st.st_mode ? snapshot_stamp(&st) : 0;
		new.state.content = content_of(s, in, &st, old, &new);
	}
	if (is_news(s, in, old))
		blame(s->request, &(struct sighting){ s->path.data, relative(s), old, &new,
						      file_time(st.st_ctim), in->changed_at });
	if (s->request->fresh && !st.st_mode)
		ledger_remove_entry(s->ledger, in->path, name);
	else if (!old->name || !state_eq(old->state, new.state) || old->stamp != new.stamp ||
		 old->racy != new.racy)
		ledger_put_entry(s->ledger, in->path, &new);
}

static void visit(struct scan *s, const struct directory *in, char *name, const struct entry *old)
{
	size_t size = s->path.size;
	buf_add_char(&s->path, '/');
	buf_add_str(&s->path, name);
	examine(s, in, name, old ?: &(struct entry){ 0 });
	buf_cut(&s->path, size);
}

static void list(struct scan *s, const struct directory *d, struct strv *names)
{
	char records[16 << 10] __attribute__((aligned(__alignof__(struct dirent64))));
	for (ssize_t size; !s->huge && (size = getdents64(d->fd, records, sizeof(records))) > 0;) {
		for (const char *at = records; at < records + size;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;
			if (!str_eq(entry->d_name, ".") && !str_eq(entry->d_name, ".."))
				strv_add(names, entry->d_name);
			at += entry->d_reclen;
		}
		s->huge = s->entries + names->count > ENTRIES_MAX || elapsed_ms(s) > WALKING_MS;
	}
	s->entries += names->count;
	strv_sort(names);
}

/* Visits each name that the directory or the ledger has, in order. */
static void merge(struct scan *s, const struct directory *d, const struct strv *names,
		  const struct entries *known)
{
	for (size_t n = 0, k = 0; (n < names->count || k < known->count) && !stopped(s);) {
		int order = n == names->count	? 1
			    : k == known->count ? -1
						: strcmp(names->items[n], known->items[k].name);
		visit(s, d, order <= 0 ? names->items[n] : known->items[k].name,
		      order >= 0 ? &known->items[k] : NULL);
		n += order <= 0;
		k += order >= 0;
	}
}

static void walk(struct scan *s, struct directory *d)
{
	AUTO(strv) struct strv names = { 0 };
	AUTO(repository) struct repository own = { 0 };
	if (s->pin) {
		const char *rest = s->pin + strlen(d->path) + (*d->path != '\0');
		strv_push(&names, xstrndup(rest, strcspn(rest, "/")));
	} else if (d->fd >= 0 && (!d->ignored || is_tracked(s, d->repository))) {
		list(s, d, &names);
	}
	if (!d->ignored) {
		if (strv_has(&names, ".git") && git_repo_at(s->path.data, &own.git)) {
			repository_load(d->repository = &own);
			d->ignore.outer = &own.excluded;
		}
		if (strv_has(&names, ".gitignore"))
			ignore_read(&d->ignore, d->fd, ".gitignore");
	}
	AUTO(entries)
	struct entries known = ledger_entries(s->ledger, d->path, s->pin ? names.items[0] : NULL);
	merge(s, d, &names, &known);
	drop_ignore(&d->ignore);
}

/* Walks the workspace under the rules of the directories that lead to it from its repository's top,
 * the next of which ends at `size` in its path. If those ignore the workspace, they do not count.
 */
static void walk_below(struct scan *s, struct directory *root, const struct ignore *outer,
		       size_t size)
{
	if (size >= s->root_size) {
		root->ignore.outer = outer;
		walk(s, root);
		return;
	}
	size_t next_size = size + 1 + strcspn(s->path.data + size + 1, "/");
	AUTO(mem) char *file = xformat("%.*s/.gitignore", (int)size, s->path.data);
	AUTO(mem) char *next = xstrndup(s->path.data, next_size);
	AUTO(ignore) struct ignore rules = { outer, size + 1, NULL, 0 };
	ignore_read(&rules, AT_FDCWD, file);
	if (ignore_matches(&rules, next, true))
		walk_below(s, root, NULL, s->root_size);
	else
		walk_below(s, root, &rules, next_size);
}

static struct entry root_entry(struct ledger *l)
{
	AUTO(entries) struct entries known = ledger_entries(l, ABOVE_ROOT, "");
	struct entry root = known.count ? known.items[0] : (struct entry){ 0 };
	root.name = "";
	return root;
}

/* False if the tree is too large. With `known_only`, no directory is listed. */
static bool run(const struct scan_request *r, const char *pin, bool known_only)
{
	const char *workspace = r->authority->invocation->directory;
	struct scan s = { .request = r, .ledger = r->ledger, .pin = pin, .began_ns = uv_hrtime() };
	buf_add_str(&s.path, str_eq(workspace, "/") ? "" : workspace);
	s.root_size = s.path.size;
	AUTO(fd) int held = snapshot_hold_root(workspace);
	AUTO(fd) int fd = openat(held, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct stat st = { 0 };
	struct directory root = { .path = "",
				  .fd = fd,
				  .ignore.base = s.root_size + 1,
				  .ignored = known_only,
				  .unknown = root_entry(r->ledger).state.content < 0,
				  .changed_at = fstat(fd, &st) == 0 ? file_time(st.st_ctim)
								    : file_clock_begin() };
	AUTO(repository) struct repository around = { 0 };
	bool is_top = pin || known_only || faccessat(fd, ".git", F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	if (!is_top && git_repo_find(workspace, &around.git) &&
	    path_within(workspace, around.git.worktree)) {
		repository_load(root.repository = &around);
		walk_below(&s, &root, &around.excluded, around.excluded.base - 1);
	} else {
		walk(&s, &root);
	}
	drop_buf(&s.path);
	drop_buf(&s.bytes);
	return !s.huge;
}

bool scan_workspace(const struct scan_request *r, struct err *e)
{
	ledger_begin(r->ledger);
	struct entry root = root_entry(r->ledger);
	bool was_huge = root.state.content < 0;
	bool huge = was_huge && (!r->fresh || now_ms() - root.stamp < HUGE_FOR_MS);
	if (!huge && !run(r, NULL, false)) {
		ledger_rollback(r->ledger);
		ledger_begin(r->ledger);
		root.state.content = -GAP_HUGE_TREE;
		root.stamp = now_ms();
		ledger_put_entry(r->ledger, ABOVE_ROOT, &root);
		huge = true;
	}
	if (huge) {
		run(r, NULL, true);
		ledger_add_gap(r->ledger, 0, GAP_HUGE_TREE, "");
	} else if (was_huge) {
		ledger_remove_entry(r->ledger, ABOVE_ROOT, "");
	}
	if (*r->order != SCAN_ABORT)
		return ledger_commit(r->ledger, e);
	ledger_rollback(r->ledger);
	return fail(e, ERR_CONFLICT, 0, "the scan was called off");
}

void scan_pin(const struct scan_request *r, const char *path)
{
	run(r, path, false);
}
