/* Making and joining the namespaces that sandboxes share. */
#include "broker/linux/namespace.h"

#include "broker/base/pair.h"
#include "broker/linux/assembly.h"
#include "broker/linux/child.h"
#include "broker/linux/launcher.h"
#include "common/file.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"

#include <fcntl.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

static int open_own(const char *kind)
{
	AUTO(mem) char *path = xformat("/proc/self/ns/%s", kind);
	return open(path, O_RDONLY | O_CLOEXEC);
}

void namespace_holder_main(void)
{
	_exit(!frame_send(INIT_CHANNEL_FD,
			  &(struct frame){ .fds = { open_own("user") }, .fd_count = 1 }));
}

static bool try_joining(const void *user)
{
	return namespace_join(*(const int *)user, -1, true);
}

static bool try_assembling(const void *user)
{
	return try_joining(user) && assembly_try();
}

/* A weaker way to build sandboxes is for a host that refuses the better one. A passing shortage
 * must not choose it, since the choice lasts for the broker's life. */
static bool is_shortage(int cause)
{
	return cause == EMFILE || cause == ENFILE || cause == ENOMEM || cause == EAGAIN ||
	       cause == ENOSPC;
}

static bool find_support(int user, uint32_t *out, struct err *e)
{
	*out = NAMESPACE_ASSEMBLE;
	if (child_call(try_assembling, &user))
		return true;
	bool joins = !is_shortage(errno) && child_call(try_joining, &user);
	if (!joins && is_shortage(errno))
		return fail(e, ERR_SANDBOX, errno, "cannot try out the user namespace");
	*out = joins ? NAMESPACE_JOIN : NAMESPACE_NO_ENTRY;
	log_line(
		LOG_WARNING,
		"bubblewrap must make each mount on this host, which is safe only from its version 0.12 on");
	if (!joins)
		log_line(
			LOG_WARNING,
			"this host forbids joining a user namespace: caches start empty, and device files are not guarded");
	return true;
}

static bool make_user(UNUSED const struct frame *question, struct task_answer *out, struct err *e)
{
	static char *options[] = {
		"--unshare-user", "--die-with-parent", "--ro-bind", "/", "/", NULL
	};
	AUTO(mem) char *launcher = launcher_path(e);
	AUTO(pair) struct pair p = PAIR_NONE;
	AUTO(buf) struct buf printed = { 0 }, storage = { 0 };
	if (!launcher || !pair_open(&p, e))
		return false;
	struct child_spec holder = { .launcher = launcher,
				     .options = options,
				     .role = "holder",
				     .channel = p.theirs,
				     .control = -1 };
	bool ran = child_run(holder, &printed);
	drop_fd(&p.theirs);
	if (!ran || !frame_receive(p.ours, &out->frame, &storage) || out->frame.fd_count != 1)
		return fail(e, ERR_SANDBOX, 0, "bubblewrap could not make a user namespace: %.*s",
			    (int)strcspn(buf_str(&printed), "\n"), buf_str(&printed));
	return find_support(out->frame.fds[0], &out->frame.id, e);
}

static bool attach(struct task_answer *out, int take_fd)
{
	out->frame.fds[out->frame.fd_count++] = take_fd;
	return take_fd >= 0;
}

static bool make_loopback(const struct frame *question, struct task_answer *out, struct err *e)
{
	struct ifreq up = { .ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK };
	bool made = namespace_join(question->fds[0], -1, false) && unshare(CLONE_NEWNET) == 0;
	AUTO(fd) int inside = made ? socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
	if (inside < 0 || ioctl(inside, SIOCSIFFLAGS, &up) < 0 || !attach(out, open_own("net")))
		return fail(e, ERR_SANDBOX, errno,
			    "sandbox.loopback cannot be provided: cannot set up a net namespace");
	return true;
}

/* The layers go by descriptor, so that no comma or colon in a name is read as syntax. Without
 * `volatile`, each unmount would sync the whole filesystem that holds `upper`. */
static bool mount_overlay(const struct overlay_layers *o)
{
	AUTO(mem) char *work = path_clean(o->upper, "../work");
	struct err e;
	if (!file_remove_tree(work, &e) || !file_make_dirs(work, 0700, &e))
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
	return true;
}

static bool make_overlay(const struct frame *question, struct task_answer *out, struct err *e)
{
	const struct overlay_layers *o = (const void *)question->data;
	if (!namespace_join(question->fds[0], -1, true) || !mount_overlay(o) ||
	    !attach(out, open_own("mnt")) ||
	    !attach(out, fspick(AT_FDCWD, o->upper, FSPICK_CLOEXEC)))
		return fail(
			e, ERR_SANDBOX, errno,
			"commands will not see the host's content of %s: cannot mount an overlay",
			o->lower);
	return true;
}

const struct task_kind namespace_user_task = { .work = make_user };
const struct task_kind namespace_loopback_task = { .work = make_loopback };
const struct task_kind namespace_overlay_task = { .work = make_overlay };

bool namespace_join(int user, int network, bool own_mounts)
{
	return setns(user, CLONE_NEWUSER) == 0 &&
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

/* Bubblewrap remounts, by name, each mount that lacks one of these flags. It would follow the link
 * and change another mount, so this one gets all the flags now. */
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
