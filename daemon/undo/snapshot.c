/* Looking at one file through its directory, following no link. */
#include "daemon/undo/snapshot.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/text.h"
#include "daemon/file_clock.h"
#include "daemon/gate/pinned.h"

#include <fcntl.h>
#include <limits.h>

enum { SMALL_MAX = 256 << 10 };

int snapshot_hold_parent(int root, const char *path)
{
	int held = pinned_step(root, ".");
	for (const char *slash; held >= 0 && (slash = strchr(path, '/')); path = slash + 1) {
		AUTO(mem) char *segment = xstrndup(path, slash - path);
		AUTO(fd) int parent = held;
		held = pinned_step(parent, segment);
	}
	return held;
}

int snapshot_hold_root(const char *directory)
{
	AUTO(fd) int top = pinned_step(AT_FDCWD, "/");
	AUTO(mem) char *inside = xformat(".%s%s", directory, directory[1] ? "/" : "");
	return snapshot_hold_parent(top, inside);
}

int64_t snapshot_stamp(const struct stat *st)
{
	const int64_t facts[] = { (int64_t)st->st_ino, st->st_mode,	    st->st_size,
				  st->st_ctim.tv_sec,  st->st_ctim.tv_nsec, st->st_mtim.tv_sec,
				  st->st_mtim.tv_nsec };
	return (int64_t)text_hash(0, facts, sizeof(facts));
}

bool snapshot_predates(int directory, const char *name, const struct stat *st, int64_t time)
{
	struct statx more;
	return S_ISREG(st->st_mode) && st->st_nlink == 1 && file_time(st->st_mtim) < time &&
	       statx(directory, name, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &more) == 0 &&
	       more.stx_mask & STATX_BTIME && file_time_statx(more.stx_btime) < time;
}

enum gap snapshot_read(int directory, const char *name, const struct stat *st, struct buf *out)
{
	buf_cut(out, 0);
	if (S_ISLNK(st->st_mode)) {
		ssize_t size = readlinkat(directory, name, buf_reserve(out, PATH_MAX), PATH_MAX);
		buf_grew(out, size < 0 ? 0 : size);
		return size < 0 ? GAP_UNREADABLE : 0;
	}
	if (!S_ISREG(st->st_mode))
		return GAP_SPECIAL;
	if (st->st_size > SNAPSHOT_MAX)
		return GAP_LARGE;
	if (pinned_is_locked_by_us(st))
		return GAP_HIDDEN;
	AUTO(fd)
	int fd = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	struct stat opened;
	struct err e;
	if (fd < 0 || fstat(fd, &opened) < 0 || !S_ISREG(opened.st_mode))
		return GAP_UNREADABLE;
	/* A buffer this large is mapped by itself, so that freeing it gives back what was touched.
	 * One of a few MiB would stay with the thread for good. */
	if (st->st_size > SMALL_MAX)
		buf_reserve(out, SNAPSHOT_MAX);
	if (file_read_fd(fd, SNAPSHOT_MAX, out, &e))
		return 0;
	return e.kind == ERR_TOO_LARGE ? GAP_LARGE : GAP_UNREADABLE;
}
