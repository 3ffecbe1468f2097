/* Walking the workspace beside its ledger, to find what differs. */
#include "daemon/undo/scan.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/format/git/ignore.h"
#include "daemon/format/git/index.h"
#include "daemon/sandbox/policy.h"
#include "daemon/undo/bulk.h"
#include "daemon/undo/capture.h"
#include "daemon/undo/sighting.h"

#include <dirent.h>
#include <fcntl.h>
#include <uv.h>

enum {
	ENTRIES_MAX = 250000,
	UNTRACKED_ENTRIES = 300000,
	IGNORED_ENTRIES = 40000,
	DEPTH_MAX = 100,
	WALKING_MS = 10000,
	HUGE_FOR_MS = 3600 * 1000, /* how long a tree that was too large is not tried again */
};

/* How much a directory's files are likely to be missed. */
enum worth { WORTH_TRACKED, WORTH_UNTRACKED, WORTH_IGNORED };

struct scan {
	const struct scan_request *request;
	struct ledger *ledger;
	struct buf path; /* absolute, of what is being visited */
	size_t root_size;
	const char *pin; /* the only path to visit; NULL for all */
	struct candidates candidates;
	uint64_t began_ns;
	size_t entries;
	size_t entries_left[WORTH_IGNORED + 1];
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
	enum worth counted_as; /* the least worth for which it or one above it has been counted */
	enum gap skipped;      /* why only the tracked and followed files in it are looked at */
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

/* Whether a path is looked at even in a directory that is skipped. */
static bool is_followed(const struct scan *s, const struct entry *old)
{
	return s->pin || (old->name && !s->request->fresh);
}

/* Whether a difference from `old` is something that happened during a turn. */
static bool is_news(const struct scan *s, const struct directory *in, const struct entry *old)
{
	return !s->request->fresh && (old->name || !in->unknown);
}

static void walk(struct scan *s, struct directory *d, const struct entry *old);

/* Visits what is below a path, or was. Returns its gap, if it is a directory. */
static enum gap descend(struct scan *s, const struct directory *in, const struct stat *st,
			const struct entry *old, bool ignored)
{
	AUTO(mem) char *path = xstrdup(relative(s));
	AUTO(fd) int fd = -1;
	if (S_ISDIR(st->st_mode)) {
		if (policy_access(&s->request->authority->policy, s->path.data).kind == PATH_HIDDEN)
			return GAP_HIDDEN;
		if (in->depth == DEPTH_MAX)
			return GAP_NO_ROOM;
		fd = openat(in->fd, path_name(path),
			    O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (fd < 0)
			return GAP_UNREADABLE;
	}
	int64_t time = file_time(st->st_ctim);
	enum gap old_gap = S_ISDIR(old->state.mode) ? old->state.gap : GAP_NONE;
	struct directory d = { .path = path,
			       .fd = fd,
			       .depth = in->depth + 1,
			       .ignore = { &in->ignore, s->path.size + 1 },
			       .repository = in->repository,
			       .ignored = ignored,
			       .counted_as = in->counted_as,
			       .skipped = in->skipped,
			       .unknown = old->name ? old_gap : in->unknown,
			       .changed_at = time < s->request->previous ? in->changed_at : time };
	if (ignored && !d.skipped && bulk_is_rebuildable_name(path_name(path)))
		d.skipped = GAP_IGNORED;
	const char *pin = s->pin;
	if (!str_eq(pin, path))
		walk(s, &d, old);
	/* A directory that has gone from a pin's way is recorded with all that it held. */
	if (pin && fd < 0) {
		s->pin = NULL;
		walk(s, &d, old);
		s->pin = pin;
	}
	/* A pin sees too little of a directory to make it known. */
	if (pin && d.unknown)
		return old_gap ?: GAP_IGNORED;
	/* Only the topmost of the skipped directories stands for something that would be missed. */
	return in->skipped ? GAP_IGNORED : d.skipped;
}

/* Whether it is left to capture_candidates. Otherwise the sighting gets its state here. */
static bool offer(struct scan *s, const struct directory *in, struct sighting *seen, bool ignored)
{
	const struct entry *old = seen->old;
	bool fresh = s->request->fresh;
	if (in->skipped && !s->pin && (!is_followed(s, old) || old->state.gap == GAP_IGNORED) &&
	    !is_tracked(s, in->repository)) {
		seen->new.state.gap = GAP_IGNORED;
		return false;
	}
	bool retry = old->state.gap == GAP_IGNORED || (old->state.gap && (fresh || s->pin));
	bool unchanged = old->stamp == seen->new.stamp && !old->racy && !retry;
	if (unchanged && !fresh) {
		seen->new.state = old->state;
		return false;
	}
	bool tracked = is_tracked(s, in->repository);
	ignored &= !tracked;
	*PUSH(s->candidates.items, s->candidates.count) = (struct candidate){
		.path = xstrdup(seen->path),
		.size = seen->st->st_size,
		.parent_changed_at = in->changed_at,
		.news = seen->news,
		.tracked = tracked,
		.ignored = ignored,
		.held = unchanged && ignored == (old->state.written_at != 0),
		.needed = s->pin || (!fresh && state_has_content(&old->state)),
	};
	return true;
}

/* `old` is zeroed if the ledger has no entry. */
static void examine(struct scan *s, const struct directory *in, char *name, const struct entry *old)
{
	struct stat st = { 0 };
	if (in->fd >= 0 && (!in->skipped || is_followed(s, old) || is_tracked(s, in->repository)) &&
	    fstatat(in->fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 && errno != ENOENT)
		return;
	if (!st.st_mode && !old->name && !s->pin)
		return;
	bool is_git = st.st_mode && str_eq(name, ".git"), is_directory = S_ISDIR(st.st_mode);
	bool ignored = in->ignored || ignore_matches(&in->ignore, s->path.data, is_directory);
	bool had_entries = S_ISDIR(old->state.mode) || (old->name && !old->state.mode);
	enum gap gap = GAP_NONE;
	if (!is_git && (is_directory || had_entries || (s->pin && !str_eq(s->pin, relative(s)))))
		gap = descend(s, in, &st, old, ignored);
	struct sighting seen = { .path = relative(s),
				 .directory = in->fd,
				 .st = &st,
				 .old = old,
				 .new = sighting_entry(relative(s), &st),
				 .news = is_news(s, in, old),
				 .parent_changed_at = in->changed_at };
	if (is_git) { /* only its coming and going is noted */
		seen.new.state = (struct state){ .mode = S_IFREG, .gap = GAP_GIT };
		seen.new.stamp = 1;
	} else if (is_directory) {
		seen.new.state.gap = gap;
	} else if (st.st_mode && offer(s, in, &seen, ignored)) {
		return;
	}
	sighting_record(s->request, &seen);
}

static void visit(struct scan *s, const struct directory *in, char *name, const struct entry *old)
{
	size_t size = s->path.size;
	buf_add_char(&s->path, '/');
	buf_add_str(&s->path, name);
	examine(s, in, name, old ?: &(struct entry){ 0 });
	buf_cut(&s->path, size);
}

/* Stops once there are more names than a scan would take. */
static void list(const struct directory *d, struct strv *names)
{
	char records[16 << 10] __attribute__((aligned(__alignof__(struct dirent64))));
	for (ssize_t size; names->count <= ENTRIES_MAX &&
			   (size = getdents64(d->fd, records, sizeof(records))) > 0;)
		for (const char *at = records; at < records + size;) {
			const struct dirent64 *entry = (const struct dirent64 *)at;
			if (!str_eq(entry->d_name, ".") && !str_eq(entry->d_name, ".."))
				strv_add(names, entry->d_name);
			at += entry->d_reclen;
		}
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

/* A directory that is ignored, or holds nothing that is tracked, may take half of the entries that
 * are left for its kind. So no such directory can make the workspace too large to scan, and small
 * ones always fit. The answer stands until the next fresh scan. */
static bool is_crowded(struct scan *s, struct directory *d, const struct entry *old, bool is_top)
{
	if (!s->request->fresh && S_ISDIR(old->state.mode))
		return old->state.gap == GAP_CROWDED;
	enum worth worth = d->ignored				    ? WORTH_IGNORED
			   : d->counted_as != WORTH_TRACKED	    ? d->counted_as
			   : is_top || is_tracked(s, d->repository) ? WORTH_TRACKED
								    : WORTH_UNTRACKED;
	if (TAKE(d->counted_as, worth) == worth)
		return false;
	size_t share = s->entries_left[worth] / 2, count = bulk_count(d->fd, ".", share);
	if (count <= share)
		s->entries_left[worth] -= count;
	return count > share;
}

/* Some tools have their directory ignore itself, with a `.gitignore` of `*`. */
static bool is_rebuildable(const struct scan *s, const struct directory *d,
			   const struct strv *names)
{
	AUTO(mem) char *rules = d->ignore.count ? path_join(s->path.data, ".gitignore") : NULL;
	if (!d->ignored && !(rules && ignore_matches(&d->ignore, rules, false)))
		return false;
	return bulk_is_rebuildable_name(path_name(d->path)) || bulk_has_rebuildable_marker(names);
}

/* `old` is the directory's own entry, and NULL for the workspace. */
static void walk(struct scan *s, struct directory *d, const struct entry *old)
{
	AUTO(strv) struct strv names = { 0 };
	AUTO(repository) struct repository own = { 0 };
	if (s->pin) {
		const char *rest = s->pin + strlen(d->path) + (*d->path != '\0');
		strv_push(&names, xstrndup(rest, strcspn(rest, "/")));
	} else if (d->fd >= 0 && (!d->skipped || is_tracked(s, d->repository))) {
		list(d, &names);
	}
	if (!d->ignored && !d->skipped) {
		if (strv_has_sorted(&names, ".git") && git_repo_at(s->path.data, &own.git)) {
			repository_load(d->repository = &own);
			d->ignore.outer = &own.excluded;
		}
		if (strv_has_sorted(&names, ".gitignore"))
			ignore_read(&d->ignore, d->fd, ".gitignore");
	}
	if (old && d->fd >= 0 && !d->skipped && !s->pin)
		d->skipped = is_rebuildable(s, d, &names)		    ? GAP_IGNORED
			     : is_crowded(s, d, old, d->repository == &own) ? GAP_CROWDED
									    : GAP_NONE;
	s->entries += d->skipped ? 0 : names.count;
	s->huge |= s->entries > ENTRIES_MAX || elapsed_ms(s) > WALKING_MS;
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
		walk(s, root, NULL);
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

/* Its stamp is when the workspace was found too large. */
static struct entry root_entry(struct ledger *l)
{
	AUTO(entries) struct entries known = ledger_entries(l, ABOVE_ROOT, "");
	struct entry root = known.count ? known.items[0] : (struct entry){ 0 };
	root.name = "";
	return root;
}

/* False if the tree is too large. With `known_only`, no directory is listed. */
static bool run(const struct scan_request *r, int fd, const char *pin, bool known_only)
{
	const char *workspace = r->authority->invocation->directory;
	struct scan s = { .request = r,
			  .ledger = r->ledger,
			  .pin = pin,
			  .began_ns = uv_hrtime(),
			  .entries_left = { [WORTH_UNTRACKED] = UNTRACKED_ENTRIES,
					    [WORTH_IGNORED] = IGNORED_ENTRIES } };
	buf_add_str(&s.path, str_eq(workspace, "/") ? "" : workspace);
	s.root_size = s.path.size;
	struct stat st = { 0 };
	struct directory root = { .path = "",
				  .fd = fd,
				  .ignore.base = s.root_size + 1,
				  .skipped = known_only ? GAP_HUGE_TREE : GAP_NONE,
				  .unknown = root_entry(r->ledger).state.gap,
				  .changed_at = fstat(fd, &st) == 0 ? file_time(st.st_ctim)
								    : file_clock_begin() };
	AUTO(repository) struct repository around = { 0 };
	bool is_top = pin || known_only || faccessat(fd, ".git", F_OK, AT_SYMLINK_NOFOLLOW) == 0;
	if (!is_top && git_repo_find(workspace, &around.git) &&
	    path_within(workspace, around.git.worktree)) {
		repository_load(root.repository = &around);
		walk_below(&s, &root, &around.excluded, around.excluded.base - 1);
	} else {
		walk(&s, &root, NULL);
	}
	if (!s.huge)
		capture_candidates(r, &s.candidates);
	drop_candidates(&s.candidates);
	drop_buf(&s.path);
	return !s.huge;
}

bool scan_workspace(const struct scan_request *r, struct err *e)
{
	AUTO(fd) int fd = openat(r->root, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fail(e, ERR_IO, errno, "cannot read %s",
			    r->authority->invocation->directory);
	ledger_begin(r->ledger);
	struct entry root = root_entry(r->ledger);
	bool was_huge = root.state.gap;
	bool huge = was_huge && (!r->fresh || now_ms() - root.stamp < HUGE_FOR_MS);
	if (!huge && !run(r, fd, NULL, false)) {
		ledger_rollback(r->ledger);
		ledger_begin(r->ledger);
		root.state.gap = GAP_HUGE_TREE;
		root.stamp = now_ms();
		ledger_put_entry(r->ledger, ABOVE_ROOT, &root);
		huge = true;
	}
	if (huge) {
		run(r, fd, NULL, true);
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
	run(r, r->root, path, false);
}
