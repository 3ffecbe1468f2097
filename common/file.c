/* Files and trees on the disk. */
#include "common/file.h"
#include "common/draft.h"
#include "common/link_walk.h"
#include "common/text.h"

#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/syscall.h>

bool file_read_fd(int fd, size_t max, struct buf *out, struct err *e)
{
	for (size_t total = 0; total <= max;) {
		size_t room = MAX(4096, MIN(total, 1 << 20));
		ssize_t size = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, room), room));
		if (size < 0)
			return fail(e, ERR_IO, errno, "cannot read");
		buf_grew(out, size);
		if (size == 0)
			return true;
		total += size;
	}
	return fail(e, ERR_TOO_LARGE, 0, "larger than the limit of %zu bytes", max);
}

bool file_read(const char *path, size_t max, struct buf *out, struct err *e)
{
	AUTO(fd) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	struct stat st;
	if (fd < 0 || fstat(fd, &st) < 0)
		return fail(e, errno == ENOENT || errno == ENOTDIR ? ERR_NOT_FOUND : ERR_IO, errno,
			    "cannot open %s", path);
	if (!S_ISREG(st.st_mode))
		return fail(e, ERR_INVALID, 0, "%s is not a regular file", path);
	return file_read_fd(fd, max, out, e) || fail_in(e, "%s", path);
}

bool file_exists(const char *directory, const char *name)
{
	AUTO(mem) char *path = path_join(directory, name);
	return lstat(path, &(struct stat){ 0 }) == 0;
}

bool file_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(fd, (const char *)data + done, size - done);
		if (written >= 0)
			done += written;
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else if (errno != EINTR)
			return false;
	}
	return true;
}

bool file_sync(int fd)
{
	return fsync(fd) == 0 || errno == EINVAL || errno == ENOTSUP;
}

void file_sync_directory(int parent, const char *name)
{
	AUTO(fd) int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd >= 0)
		fsync(fd);
}

bool file_replace(const char *path, const void *data, size_t size, mode_t mode, struct err *e)
{
	AUTO(mem) char *draft = xformat("%s.%s", path, id_new("tmp").text);
	AUTO(mem) char *directory = path_parent(path);
	struct draft_content content = { data, size, S_IFREG | mode, .exact = true };
	if (!draft_write(AT_FDCWD, draft, &content, -1) ||
	    !draft_place(AT_FDCWD, draft, path, DRAFT_REPLACE)) {
		err_set(e, ERR_IO, errno, "cannot write %s", path);
		unlink(draft);
		return false;
	}
	file_sync_directory(AT_FDCWD, directory);
	return true;
}

bool file_make_dirs(const char *path, mode_t mode, struct err *e)
{
	if (mkdir(path, mode) == 0 || errno == EEXIST)
		return true;
	if (errno == ENOENT && *path == '/') {
		AUTO(mem) char *parent = path_parent(path);
		if (!file_make_dirs(parent, mode, e))
			return false;
		if (mkdir(path, mode) == 0 || errno == EEXIST)
			return true;
	}
	return fail(e, ERR_IO, errno, "cannot create %s", path);
}

bool file_make_private_dir(const char *path, struct err *e)
{
	struct stat st;
	if (!file_make_dirs(path, 0700, e))
		return false;
	if (stat(path, &st) < 0 || !S_ISDIR(st.st_mode))
		return fail(e, ERR_IO, 0, "%s is not a directory; move it away", path);
	if (st.st_uid != geteuid())
		return fail(
			e, ERR_DENIED, 0,
			"%s belongs to another user (uid %u); use your own HOME and XDG directories",
			path, st.st_uid);
	if ((st.st_mode & 0777) != 0700 && chmod(path, 0700) < 0)
		return fail(e, ERR_IO, errno, "cannot make %s private", path);
	return true;
}

static bool is_dots(const char *name)
{
	return str_eq(name, ".") || str_eq(name, "..");
}

bool file_list(const char *directory, struct strv *out)
{
	DIR *dir = opendir(directory);
	if (!dir)
		return false;
	struct dirent *entry;
	while (errno = 0, (entry = readdir(dir)))
		if (!is_dots(entry->d_name))
			strv_add(out, entry->d_name);
	int problem = errno;
	closedir(dir);
	strv_sort(out);
	errno = problem;
	return !problem;
}

/* Descends through handles: a command may be swapping the tree's directories for links. */
static bool remove_at(int parent, const char *name)
{
	if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
		return true;
	if (errno != EISDIR)
		return false;
	fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW);
	AUTO(fd) int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);
	if (!dir)
		return false;
	int held = TAKE(fd, -1);
	for (struct dirent *entry; (entry = readdir(dir));)
		if (!is_dots(entry->d_name))
			remove_at(held, entry->d_name);
	closedir(dir);
	return unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool file_remove_tree(const char *path, struct err *e)
{
	return remove_at(AT_FDCWD, path) || fail(e, ERR_IO, errno, "cannot remove %s", path);
}

/* Appends the links that it follows to `links`, unless that is NULL. */
static char *resolve(const char *path, struct strv *links)
{
	AUTO(link_walk) struct link_walk w = link_walk_start("/", path);
	while (!link_walk_is_spent(&w) && link_walk_next(&w)) {
		AUTO(mem) char *target = link_read(w.path.data);
		if (target && links)
			strv_add_once(links, w.path.data);
		if (target)
			link_walk_follow(&w, target);
	}
	return link_walk_result(&w);
}

char *file_real_path(const char *path)
{
	/* Most paths hold no link, and this finds that out in one walk. */
	struct open_how how = { .flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS };
	AUTO(fd) int fd = syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
	return fd >= 0 || errno == ENOENT ? xstrdup(path) : resolve(path, NULL);
}

char *file_path_of(int fd)
{
	AUTO(mem) char *handle = xformat("/proc/self/fd/%d", fd);
	return link_read(handle);
}

void file_find_links(const char *path, struct strv *out)
{
	free(resolve(path, out));
}

void file_find_matches(const char *pattern, struct strv *out)
{
	if (!strchr(pattern, '*')) {
		strv_add(out, pattern);
		return;
	}
	AUTO(buf) struct buf escaped = { 0 };
	for (const char *at = pattern; *at; at++)
		buf_printf(&escaped, "%s%c", strchr("\\?[", *at) ? "\\" : "", *at);
	glob_t found = { 0 };
	glob(buf_str(&escaped), GLOB_PERIOD, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		/* A `*` also matches `.` and `..`. */
		AUTO(mem) char *clean = path_clean("/", found.gl_pathv[i]);
		if (str_eq(clean, found.gl_pathv[i]))
			strv_add(out, clean);
	}
	globfree(&found);
}

bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool file_stamps_equal(const struct stat *a, const struct stat *b)
{
	return file_is_same(a, b) && a->st_size == b->st_size &&
	       a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

int64_t file_stamp(const struct stat *st)
{
	const int64_t facts[] = { (int64_t)st->st_ino, st->st_mode,	    st->st_size,
				  st->st_ctim.tv_sec,  st->st_ctim.tv_nsec, st->st_mtim.tv_sec,
				  st->st_mtim.tv_nsec };
	return (int64_t)text_hash(0, facts, sizeof(facts));
}

bool file_stamp_is_recent(const struct stat *st)
{
	/* How long one time stamp may stand for: a kernel tick, or FAT's two seconds. */
	enum { TICK_MS = 20, COARSE_TICK_MS = 2000 + TICK_MS };
	int64_t age_ms = now_ms() - (st->st_ctim.tv_sec * 1000 + st->st_ctim.tv_nsec / 1000000);
	return age_ms <= (st->st_ctim.tv_nsec ? TICK_MS : COARSE_TICK_MS);
}
