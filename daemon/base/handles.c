/* Reaching files through directory handles, following no link. */
#include "daemon/base/handles.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"

#include <fcntl.h>

static int step(int parent, const char *name)
{
	return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

struct held_path hold_deepest(int start, const char *path, bool with_last)
{
	struct held_path d = { step(start, *path == '/' ? "/" : "."),
			       .rest = path + (*path == '/') };
	int next = d.directory;
	while (next >= 0 && *d.rest && (with_last || strchr(d.rest, '/'))) {
		size_t size = strcspn(d.rest, "/");
		AUTO(mem) char *segment = xstrndup(d.rest, size);
		if ((next = step(d.directory, segment)) < 0)
			break;
		close(TAKE(d.directory, next));
		d.rest += size + (d.rest[size] == '/');
	}
	d.problem = next < 0 ? errno : 0;
	return d;
}

static int arrive(struct held_path d)
{
	if (d.problem) {
		drop_fd(&d.directory);
		errno = d.problem;
	}
	return d.problem ? -1 : d.directory;
}

int hold_directory(int start, const char *path)
{
	return arrive(hold_deepest(start, path, true));
}

int hold_parent(int start, const char *path)
{
	return arrive(hold_deepest(start, path, false));
}

bool is_locked_by_daemon(const struct stat *st)
{
	static const char *const names[] = { "zuno.db", "zuno.db-wal", "zuno.db-shm",
					     "daemon.lock" };
	for (size_t i = 0; st->st_nlink > 1 && i < COUNT(names); i++) {
		AUTO(mem) char *path = path_join(host.dirs.data, names[i]);
		struct stat ours;
		if (stat(path, &ours) == 0 && file_is_same(st, &ours))
			return true;
	}
	return false;
}

int open_seen_file(int directory, const char *name, int access)
{
	return openat(directory, name, access | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

int open_and_read(int directory, const char *name, int access, size_t max, struct buf *out)
{
	struct stat st;
	struct err ignored;
	if (fstatat(directory, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode) ||
	    (size_t)st.st_size > max || is_locked_by_daemon(&st))
		return -1;
	AUTO(fd) int fd = open_seen_file(directory, name, access);
	return fd >= 0 && file_read_fd(fd, max, out, &ignored) ? TAKE(fd, -1) : -1;
}
