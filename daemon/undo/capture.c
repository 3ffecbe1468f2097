/* Copying the files that a scan has found into the ledger, the most valuable first. */
#include "daemon/undo/capture.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/sandbox/policy.h"
#include "daemon/undo/file_state.h"
#include "daemon/undo/sighting.h"

#include <fcntl.h>
#include <uv.h>

enum {
	PAGE_BYTES = 4 << 10, /* files of as many pages stay in order, directory by directory */
	LARGE_BYTES = 1 << 20,
	READING_MS = 5000,
};

/* What tracked files may take, and then the others. Each kind has its own, so that neither a data
 * set nor a repository's assets can crowd out the sources of the other kind. */
struct allowance {
	int64_t bytes, large_bytes; /* the second is the part of the first for large files */
	uint64_t began_ns;
};

static const struct allowance for_tracked = { INT64_C(2) << 30, 512 << 20, 0 };
static const struct allowance for_others = { 512 << 20, 128 << 20, 0 };

struct capture {
	const struct scan_request *request;
	struct allowance left;
	struct buf bytes;
	char *directory; /* the one that `fd` holds */
	int fd;
};

static int by_worth(const void *first, const void *second)
{
	const struct candidate *a = first, *b = second;
	int64_t pages_a = a->size / PAGE_BYTES, pages_b = b->size / PAGE_BYTES;
	return b->tracked - a->tracked
		       ?: (pages_a > pages_b) - (pages_a < pages_b)
		       ?: strcmp(a->path, b->path);
}

static bool take_allowance(struct allowance *left, const struct candidate *file)
{
	int64_t large = file->size > LARGE_BYTES ? file->size : 0;
	if (file->needed || file->size > CAPTURED_FILE_MAX)
		return true;
	if (file->size > left->bytes || large > left->large_bytes)
		return false;
	left->bytes -= file->size;
	left->large_bytes -= large;
	return true;
}

static bool has_time(const struct capture *c)
{
	const struct scan_request *r = c->request;
	return !(r->fresh && *r->order == SCAN_HURRY) &&
	       (uv_hrtime() - c->left.began_ns) / 1000000 < READING_MS;
}

/* Undoing a move from a place that is not captured would remove the file's only name. */
static bool was_moved_in(const struct scan_request *r, const struct sighting *s)
{
	const struct stat *st = s->st;
	return s->news && !s->old->state.gap &&
	       s->old->inode != s->new.inode &&S_ISREG(st->st_mode) && st->st_nlink == 1 &&
	       file_time(st->st_mtim) < r->fresh_at &&file_state_born_before(
						s->directory, s->new.name, r->fresh_at) &&
	       !ledger_holds(r->ledger, &s->new.state.digest);
}

/* Gives the sighting its content, or says why not. */
static enum gap read_in(struct capture *c, struct sighting *s, bool allowed)
{
	const struct scan_request *r = c->request;
	AUTO(mem) char *absolute = path_join(r->authority->invocation->directory, s->path);
	if (policy_access(&r->authority->policy, absolute).kind == PATH_HIDDEN)
		return GAP_HIDDEN;
	if (!allowed || !has_time(c))
		return GAP_NO_ROOM;
	s->new.racy = file_stamp_is_recent(s->st);
	s->new.state = file_state_of(s->directory, s->new.name, s->st, &c->bytes);
	if (s->new.state.gap)
		return s->new.state.gap;
	if (was_moved_in(r, s))
		return GAP_MOVED_IN;
	return ledger_keep(r->ledger, &s->new.state.digest, &c->bytes) ? GAP_NONE : GAP_NO_ROOM;
}

static void enter_parent(struct capture *c, const char *path)
{
	AUTO(mem) char *directory = ledger_directory_of(path);
	if (str_eq(directory, c->directory))
		return;
	directory = TAKE(c->directory, directory);
	drop_fd(&c->fd);
	c->fd = hold_parent(c->request->root, path);
}

/* A file that has gone since the walk, or become a directory, is left for the next scan. */
static void capture_file(struct capture *c, const struct candidate *file, bool allowed)
{
	struct stat st;
	const char *name = path_name(file->path);
	enter_parent(c, file->path);
	if (fstatat(c->fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || S_ISDIR(st.st_mode))
		return;
	AUTO(entries) struct entries known = ledger_entries(c->request->ledger, c->directory, name);
	struct sighting s = { .path = file->path,
			      .directory = c->fd,
			      .st = &st,
			      .old = known.count ? known.items : &(struct entry){ 0 },
			      .new = sighting_entry(file->path, &st),
			      .news = file->news,
			      .parent_changed_at = file->parent_changed_at };
	enum gap gap = read_in(c, &s, allowed);
	if (gap)
		s.new.state = (struct state){ .mode = st.st_mode, .gap = gap };
	if (file->ignored)
		s.new.state.written_at = file_time(st.st_mtim) ?: 1;
	sighting_record(c->request, &s);
}

void capture_candidates(const struct scan_request *r, struct candidates *list)
{
	struct capture c = { .request = r, .fd = -1 };
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), by_worth);
	for (size_t i = 0; i < list->count && *r->order != SCAN_ABORT && !ledger_failed(r->ledger);
	     i++) {
		const struct candidate *file = &list->items[i];
		if (!i || file->tracked != file[-1].tracked) {
			c.left = file->tracked ? for_tracked : for_others;
			c.left.began_ns = uv_hrtime();
		}
		bool allowed = take_allowance(&c.left, file);
		if (!allowed || !file->held)
			capture_file(&c, file, allowed);
	}
	drop_buf(&c.bytes);
	drop_fd(&c.fd);
	free(c.directory);
}

void drop_candidates(struct candidates *list)
{
	while (list->count)
		free(list->items[--list->count].path);
	free(TAKE(list->items, NULL));
}
