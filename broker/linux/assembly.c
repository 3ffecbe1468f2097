/* Making a plan's mounts by handles, for bubblewrap to take as one tree. */
#include "broker/linux/assembly.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mount.h>
#include <sys/stat.h>

enum { NOSUID_NODEV = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

struct assembly {
	const struct plan *plan;
	uint64_t scratch_bytes;
	size_t next; /* the index of the mount that is being made */
};

static bool add_flags(int tree, unsigned scope, uint64_t flags)
{
	struct mount_attr change = { .attr_set = flags };
	return mount_setattr(tree, "", AT_EMPTY_PATH | scope, &change, sizeof(change)) == 0;
}

/* Bubblewrap remounts, by name, each mount that lacks nosuid or nodev. Every mount gets both here,
 * so that bubblewrap has no name to look up. */
static int copy_tree(int at, const char *path, uint64_t flags)
{
	AUTO(fd)
	int tree = open_tree(at, path,
			     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
	return tree >= 0 && add_flags(tree, AT_RECURSIVE, NOSUID_NODEV | flags) ? TAKE(tree, -1)
										: -1;
}

static int new_tmpfs(const char *mode, uint64_t max_bytes)
{
	AUTO(fd) int settings = fsopen("tmpfs", FSOPEN_CLOEXEC);
	AUTO(mem) char *size = xformat("%" PRIu64, max_bytes);
	bool made = settings >= 0 &&
		    fsconfig(settings, FSCONFIG_SET_STRING, "mode", mode, 0) == 0 &&
		    (!max_bytes || fsconfig(settings, FSCONFIG_SET_STRING, "size", size, 0) == 0) &&
		    fsconfig(settings, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
	return made ? fsmount(settings, FSMOUNT_CLOEXEC, NOSUID_NODEV) : -1;
}

static int new_file(size_t number, const char *text)
{
	AUTO(mem) char *path = xformat(ASSEMBLY_PLACE "/%zu", number);
	AUTO(fd) int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return fd >= 0 && file_write_all(fd, text, strlen(text))
		       ? copy_tree(fd, "", MOUNT_ATTR_RDONLY)
		       : -1;
}

/* A source on the host is opened by name, so a running command could swap it. That creates nothing,
 * and the init refuses the sandbox unless each mount has the device and inode that were planned. */
static int open_source(const struct assembly *a, const struct mount *m, int point)
{
	if (m->pin)
		return copy_tree(point, "", 0);
	switch (m->kind) {
	case MOUNT_SCRATCH:
		return new_tmpfs("1777", a->scratch_bytes);
	case MOUNT_DEV:
	case MOUNT_MASK:
		return new_tmpfs("755", 0);
	case MOUNT_BLANK:
		return new_file(a->next, m->source ?: "");
	case MOUNT_BARRIER:
		return copy_tree(AT_FDCWD, "/dev/null", MOUNT_ATTR_RDONLY);
	default:
		return copy_tree(AT_FDCWD, m->source,
				 m->kind == MOUNT_READ_ONLY ? MOUNT_ATTR_RDONLY : 0);
	}
}

/* Follows no link. If `make`, what is missing is made. */
static int open_step(int parent, const char *name, bool directory, bool make)
{
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC | (directory ? O_DIRECTORY : 0);
	int fd = openat(parent, name, flags);
	if (fd >= 0 || errno != ENOENT || !make)
		return fd;
	int made =
		directory ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0444, 0);
	return made == 0 || errno == EEXIST ? openat(parent, name, flags) : -1;
}

/* Opens m's mount point in `tree`, which is `around`; for a link, the directory above. */
static int open_point(const struct mount *around, int tree, const struct mount *m)
{
	bool ours = around->kind != MOUNT_READ_ONLY && around->kind != MOUNT_WRITABLE;
	AUTO(mem) char *way = xstrdup(path_within(m->target, around->target));
	int at = fcntl(tree, F_DUPFD_CLOEXEC, 0);
	for (char *rest = way; at >= 0 && rest;) {
		const char *name = strsep(&rest, "/");
		if (!rest && m->kind == MOUNT_LINK)
			break;
		AUTO(fd) int above = at;
		at = open_step(above, name, rest || m->directory, ours);
	}
	return at;
}

static bool attach(int tree, int point)
{
	return tree >= 0 && move_mount(tree, "", point, "",
				       MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

/* Makes the next mount on `point`, and then all that lie in it. */
static bool build(struct assembly *a, int point)
{
	size_t index = a->next;
	const struct mount *m = &a->plan->mounts[index], *end = a->plan->mounts + a->plan->count;
	AUTO(fd) int tree = -1;
	if (m->kind == MOUNT_LINK) {
		if (symlinkat(m->source, point, path_name(m->target)) < 0 && errno != EEXIST)
			return false;
	} else if (m->kind != MOUNT_PROC && m->kind != MOUNT_HELD) {
		if (!attach(tree = open_source(a, m, point), point))
			return false;
	}
	a->next++;
	for (const struct mount *in;
	     (in = &a->plan->mounts[a->next]) < end && in->parent == index;) {
		AUTO(fd) int inner = open_point(m, tree, in);
		if (inner < 0 || !build(a, inner))
			return false;
	}
	return m->kind != MOUNT_MASK || add_flags(tree, 0, MOUNT_ATTR_RDONLY);
}

/* Returns the mount point of the root. */
static int open_place(void)
{
	AUTO(fd) int place = open(ASSEMBLY_PLACE, O_PATH | O_DIRECTORY | O_CLOEXEC);
	AUTO(fd) int tree = new_tmpfs("700", 0);
	return attach(tree, place) ? open_step(tree, path_name(ASSEMBLY_ROOT), true, true) : -1;
}

bool assembly_try(void)
{
	AUTO(fd) int point = open_place();
	AUTO(fd) int tree = point < 0 ? -1 : copy_tree(point, "", MOUNT_ATTR_RDONLY);
	return attach(tree, point);
}

bool assembly_build(const struct plan *plan, uint64_t scratch_bytes, struct err *e)
{
	struct assembly a = { plan, scratch_bytes, 0 };
	mode_t before = umask(0);
	AUTO(fd) int point = open_place();
	bool built = point >= 0 && build(&a, point) && a.next == plan->count;
	umask(before);
	return built || fail(e, ERR_SANDBOX, 0,
			     "cannot mount %s: %m; if it changed meanwhile, run the command again",
			     plan->mounts[a.next < plan->count ? a.next : 0].target);
}
