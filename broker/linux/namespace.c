/* Making and joining the namespaces that sandboxes share. */
#include "broker/linux/namespace.h"

#include "broker/base/pair.h"
#include "broker/linux/assembly.h"
#include "broker/linux/child.h"
#include "common/file.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "proto/channel.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

enum { HOLDER_SECONDS_MAX = 10 };

static int user_namespace = -1;
static bool assembles;

static int open_own(const char *kind)
{
	AUTO(mem) char *path = xformat("/proc/self/ns/%s", kind);
	return open(path, O_RDONLY | O_CLOEXEC);
}

/* A frame has the namespace and `extra`, unless that is -1, or else an errno for its id. */
static bool send_own(int to, const char *kind, bool made, int extra)
{
	AUTO(fd) int fd = made ? open_own(kind) : -1;
	return frame_send(to, &(struct frame){ .id = errno,
					       .fds = { fd, extra },
					       .fd_count = fd < 0 ? 0 : 1 + (extra >= 0) });
}

static int receive(struct pair *p, int *extra)
{
	AUTO(buf) struct buf storage = { 0 };
	struct frame f;
	drop_fd(&p->theirs);
	setsockopt(p->ours, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){ HOLDER_SECONDS_MAX, 0 },
		   sizeof(struct timeval));
	if (!frame_receive(p->ours, &f, &storage))
		return -1;
	errno = f.id;
	if (extra && f.fd_count > 1)
		*extra = f.fds[1];
	return f.fd_count ? f.fds[0] : -1;
}

void namespace_holder_main(void)
{
	_exit(!send_own(INIT_CHANNEL_FD, "user", true, -1));
}

static bool try_joining(UNUSED const void *data)
{
	return namespace_join(-1, true);
}

static bool try_assembling(const void *data)
{
	return try_joining(data) && assembly_try();
}

bool namespace_assembles(void)
{
	return assembles;
}

bool namespace_init(const char *launcher, struct err *e)
{
	static char *options[] = {
		"--unshare-user", "--die-with-parent", "--ro-bind", "/", "/", NULL
	};
	static bool forbidden;
	if (user_namespace < 0 && !forbidden) {
		AUTO(pair) struct pair p = PAIR_NONE;
		struct child holder = { 0 };
		if (!pair_open(&p, e) || !child_start(&holder,
						      &(struct child_spec){ .launcher = launcher,
									    .options = options,
									    .role = "holder",
									    .errors = STDERR_FILENO,
									    .channel = p.theirs,
									    .control = -1 },
						      e))
			return false;
		user_namespace = receive(&p, NULL);
		child_forget(&holder);
		if (user_namespace < 0)
			return fail(e, ERR_SANDBOX, 0,
				    "bubblewrap could not make a user namespace");
		if (!(assembles = child_call(try_assembling, NULL)))
			log_line(LOG_WARNING, "bubblewrap must make each mount on this host, which "
					      "is safe only from its version 0.12 on");
		if ((forbidden = !assembles && !child_call(try_joining, NULL)))
			log_line(LOG_WARNING, "this host forbids joining a user namespace: caches "
					      "start empty, and device files are not guarded");
	}
	return !forbidden || fail(e, ERR_SANDBOX, 0, "this host forbids joining a user namespace");
}

struct order {
	const char *kind;
	bool (*furnish)(const struct order *o, int *extra);
	const char *lower, *upper;
	int reply;
};

static bool fill_order(const void *data)
{
	const struct order *o = data;
	int extra = -1;
	bool made = o->furnish(o, &extra);
	return send_own(o->reply, o->kind, made, extra);
}

static int make(struct order o, int *extra, struct err *e)
{
	AUTO(pair) struct pair p = PAIR_NONE;
	if (!pair_open(&p, e))
		return -1;
	o.reply = p.theirs;
	int fd = child_call(fill_order, &o) ? receive(&p, extra) : -1;
	if (fd < 0)
		err_set(e, ERR_SANDBOX, errno, "cannot set up a %s namespace", o.kind);
	return fd;
}

bool namespace_raise_loopback(void)
{
	AUTO(fd) int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };
	return ioctl(fd, SIOCSIFFLAGS, &request) == 0;
}

static bool open_loopback(UNUSED const struct order *o, UNUSED int *extra)
{
	return namespace_join(-1, false) && unshare(CLONE_NEWNET) == 0 &&
	       namespace_raise_loopback();
}

int namespace_make_loopback(struct err *e)
{
	return make((struct order){ .kind = "net", .furnish = open_loopback }, NULL, e);
}

/* The layers go by descriptor, so that no comma or colon in a name is read as syntax. Without
 * `volatile`, each unmount would sync the whole filesystem that holds `upper`. */
static bool mount_overlay(const struct order *o, int *settings)
{
	AUTO(mem) char *work = path_clean(o->upper, "../work");
	struct err e;
	if (!namespace_join(-1, true) || !file_remove_tree(work, &e) ||
	    !file_make_dirs(work, 0700, &e))
		return false;
	const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW;
	AUTO(mem)
	char *options = xformat("userxattr,volatile,lowerdir=/proc/self/fd/%d,"
				"upperdir=/proc/self/fd/%d,workdir=/proc/self/fd/%d",
				open(o->lower, flags), open(o->upper, flags), open(work, flags));
	if (mount("overlay", o->upper, "overlay", MS_NOSUID | MS_NODEV, options) < 0)
		return false;
	/* The kernel leaves directories of mode 0 here, on which the user's `rm -r` would fail. */
	AUTO(mem) char *inner = path_join(work, "work");
	AUTO(mem) char *marker = path_join(inner, "incompat");
	chmod(inner, S_IRWXU);
	file_remove_tree(marker, &e);
	return (*settings = fspick(AT_FDCWD, o->upper, FSPICK_CLOEXEC)) >= 0;
}

int namespace_make_overlay(const char *lower, const char *upper, int *settings)
{
	struct order o = {
		.kind = "mnt", .furnish = mount_overlay, .lower = lower, .upper = upper
	};
	struct err e;
	int fd = make(o, settings, &e);
	if (fd < 0)
		log_line(LOG_WARNING, "commands will not see the host's content of %s: %s", lower,
			 e.msg);
	return fd;
}

bool namespace_join(int network, bool own_mounts)
{
	return setns(user_namespace, CLONE_NEWUSER) == 0 &&
	       (network < 0 || setns(network, CLONE_NEWNET) == 0) &&
	       (!own_mounts || unshare(CLONE_NEWNS) == 0);
}

/* Any reconfiguration makes the kernel drop a filesystem's unused directory entries. The broker may
 * do that from outside, because its user owns the namespace. */
void namespace_refresh_overlay(int settings)
{
	fsconfig(settings, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0);
}

bool namespace_import_overlay(int overlay, const char *path)
{
	AUTO(fd) int own = open_own("mnt");
	if (own < 0 || setns(overlay, CLONE_NEWNS) < 0)
		return false;
	AUTO(fd) int copy = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
	return copy >= 0 && setns(own, CLONE_NEWNS) == 0 &&
	       move_mount(copy, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

/* Bubblewrap remounts, by name, each mount that lacks one of these flags, and so would miss. */
bool namespace_hold_link(const char *path)
{
	const unsigned long flags = MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC;
	AUTO(fd)
	int copy = open_tree(AT_FDCWD, path,
			     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_SYMLINK_NOFOLLOW);
	AUTO(mem) char *name = xformat("/proc/self/fd/%d", copy);
	return copy >= 0 && move_mount(copy, "", AT_FDCWD, path, MOVE_MOUNT_F_EMPTY_PATH) == 0 &&
	       mount(NULL, name, NULL, MS_REMOUNT | MS_BIND | flags, NULL) == 0;
}

bool namespace_guard_devices(void)
{
	/* In a container, each may be a mount of its own. EINVAL says that one is not. */
	static const char *const paths[] = { "/dev",	  "/dev/null",	 "/dev/zero",
					     "/dev/full", "/dev/random", "/dev/urandom",
					     "/dev/tty" };
	const unsigned long flags = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NOEXEC;
	for (size_t i = 0; i < COUNT(paths); i++)
		if (mount(NULL, paths[i], NULL, flags, NULL) < 0 && errno != EINVAL)
			return false;
	return true;
}
