/* Looking at one file through its directory, following no link. */
#include "daemon/undo/file_state.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/base/file_clock.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>

enum { SMALL_MAX = 256 << 10 };

bool file_state_stat(int directory, const char *name, struct stat *st)
{
	*st = (struct stat){ 0 };
	return (directory >= 0 && fstatat(directory, name, st, AT_SYMLINK_NOFOLLOW) == 0) ||
	       errno == ENOENT || errno == ENOTDIR;
}

bool file_state_born_before(int directory, const char *name, int64_t time)
{
	struct statx st;
	return statx(directory, name, AT_SYMLINK_NOFOLLOW, STATX_BTIME, &st) == 0 &&
	       st.stx_mask & STATX_BTIME && file_time_statx(st.stx_btime) < time;
}

/* These refuse a lease that their server has not offered, whoever has the file open. */
static bool is_on_network(int fd)
{
	struct statfs fs;
	return fstatfs(fd, &fs) == 0 &&
	       (fs.f_type == NFS_SUPER_MAGIC || fs.f_type == CIFS_SUPER_MAGIC ||
		fs.f_type == SMB2_SUPER_MAGIC);
}

/* The kernel refuses a read lease while anybody has the file open or mapped for writing, which
 * covers processes that /proc does not show us. Only a file's owner may ask; of another's file, a
 * database's lock is all that can be seen. */
bool file_state_is_in_use(int directory, const char *name)
{
	AUTO(fd) int fd = open_seen_file(directory, name, O_RDONLY);
	/* A writer that comes before the close breaks the lease with a signal, by default a fatal
	 * one. SIGURG is ignored. */
	if (fd < 0 || fcntl(fd, F_SETSIG, SIGURG) < 0 || fcntl(fd, F_SETLEASE, F_RDLCK) == 0)
		return false;
	if (errno == EAGAIN && !is_on_network(fd))
		return true;
	struct flock lock = { .l_type = F_WRLCK };
	return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

enum gap file_state_read(int directory, const char *name, const struct stat *st, struct buf *out)
{
	buf_cut(out, 0);
	if (S_ISLNK(st->st_mode)) {
		ssize_t size = readlinkat(directory, name, buf_reserve(out, PATH_MAX), PATH_MAX);
		buf_grew(out, size < 0 ? 0 : size);
		return size < 0 ? GAP_UNREADABLE : GAP_NONE;
	}
	if (!S_ISREG(st->st_mode))
		return GAP_SPECIAL;
	if (st->st_size > CAPTURED_FILE_MAX)
		return GAP_LARGE;
	if (is_locked_by_daemon(st))
		return GAP_HIDDEN;
	AUTO(fd) int fd = open_seen_file(directory, name, O_RDONLY);
	struct stat opened;
	struct err e;
	if (fd < 0 || fstat(fd, &opened) < 0 || !S_ISREG(opened.st_mode))
		return GAP_UNREADABLE;
	/* A buffer this large is mapped by itself, so that freeing it gives back what was touched.
	 * One of a few MiB would stay with the thread for good. */
	if (st->st_size > SMALL_MAX)
		buf_reserve(out, CAPTURED_FILE_MAX);
	if (file_read_fd(fd, CAPTURED_FILE_MAX, out, &e))
		return GAP_NONE;
	return e.kind == ERR_TOO_LARGE ? GAP_LARGE : GAP_UNREADABLE;
}

struct state file_state_of(int directory, const char *name, const struct stat *st,
			   struct buf *bytes)
{
	struct state state = { .mode = st->st_mode };
	if (!st->st_mode || S_ISDIR(st->st_mode))
		return state;
	state.gap = file_state_read(directory, name, st, bytes);
	if (!state.gap)
		state.digest = digest_of(buf_str(bytes), bytes->size);
	return state;
}
