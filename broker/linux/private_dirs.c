/* Getting Zuno's private directories ready to be mounted, and mounted on. */
#include "broker/linux/private_dirs.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

static bool is_private(const struct mount *m)
{
	return m->kind == MOUNT_PRIVATE || m->kind == MOUNT_CACHE;
}

static void clear(int parent, const char *name, bool directory)
{
	struct stat st;
	if (fstatat(parent, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return;
	if (!(directory ? S_ISDIR(st.st_mode) : S_ISREG(st.st_mode)))
		unlinkat(parent, name, S_ISDIR(st.st_mode) ? AT_REMOVEDIR : 0);
	else if (directory && (st.st_mode & S_IRWXU) != S_IRWXU)
		fchmodat(parent, name, (st.st_mode & ALLPERMS) | S_IRWXU, AT_SYMLINK_NOFOLLOW);
}

static int enter(int parent, const char *name)
{
	clear(parent, name, true);
	mkdirat(parent, name, 0700);
	return openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static bool place_link(int parent, const char *name, const char *destination)
{
	char present[PATH_MAX] = "";
	if (readlinkat(parent, name, present, sizeof(present) - 1) > 0) {
		if (str_eq(present, destination))
			return true;
		unlinkat(parent, name, 0);
	}
	return symlinkat(destination, parent, name) == 0 || errno == EEXIST;
}

/* Walks by handles, since a running command may be rearranging the directory. */
static bool prepare_inside(const struct mount *top, const struct mount *m)
{
	AUTO(mem) char *way = xstrdup(path_within(m->target, top->target));
	AUTO(fd) int directory = enter(AT_FDCWD, top->source);
	char *name = way;
	for (char *end; directory >= 0 && (end = strchr(name, '/')); name = end + 1) {
		*end = 0;
		AUTO(fd) int above = directory;
		directory = enter(above, name);
	}
	if (directory < 0)
		return false;
	if (m->kind == MOUNT_LINK)
		return place_link(directory, name, m->source);
	clear(directory, name, m->directory);
	return !m->pin || mkdirat(directory, name, 0700) == 0 || errno == EEXIST;
}

bool private_dirs_make_layers(struct plan *plan, struct err *e)
{
	for (struct mount *m = plan->mounts; m < plan->mounts + plan->count; m++) {
		struct stat st;
		if (!mount_is_cache(m))
			continue;
		clear(AT_FDCWD, m->source, true);
		if (lstat(m->source, &st) < 0 &&
		    (!file_make_dirs(m->source, 0700, e) || lstat(m->source, &st) < 0))
			return fail(e, ERR_IO, errno, "cannot make %s", m->source);
		m->layer_inode = st.st_ino;
	}
	return true;
}

bool private_dirs_prepare(const struct plan *plan, struct err *e)
{
	for (size_t i = 1; i < plan->count; i++) {
		const struct mount *m = &plan->mounts[i], *top = &plan->mounts[m->parent];
		while (top->pin)
			top = &plan->mounts[top->parent];
		if (is_private(top) && !prepare_inside(top, m))
			return fail(e, ERR_SANDBOX, errno, "cannot make room for %s in %s",
				    m->target, top->source);
	}
	return true;
}
