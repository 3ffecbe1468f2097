/* Giving a copy of a template all that no two commands may share. */
#include "broker/init/renew.h"

#include "broker/linux/namespace.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

pid_t renew_fork(const struct setup *s)
{
	unsigned long flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWUTS |
			      CLONE_NEWIPC | (network_is_private(s->network) ? CLONE_NEWNET : 0);
	return syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
}

static bool set(const char *path, const char *value)
{
	AUTO(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
	return fd >= 0 && file_write_all(fd, value, strlen(value));
}

static bool map_id(const char *path, unsigned id)
{
	AUTO(mem) char *map = xformat("%u %u 1", id, id);
	return set(path, map);
}

/* While a process is not dumpable, its files in /proc are root's. */
static bool map_ids(uid_t uid, gid_t gid)
{
	return prctl(PR_SET_DUMPABLE, 1) == 0 && set("/proc/self/setgroups", "deny") &&
	       map_id("/proc/self/uid_map", uid) && map_id("/proc/self/gid_map", gid) &&
	       prctl(PR_SET_DUMPABLE, 0) == 0;
}

/* To raise the limit again takes a capability. */
static bool forbid_user_namespaces(void)
{
	return set("/proc/sys/user/max_user_namespaces", "0") && unshare(CLONE_NEWUSER) < 0;
}

/* Much of /proc asks a writer for the host's uid 0, and for no capability. */
static bool renew_proc(const char *target)
{
	bool powerful = geteuid() == 0 || access("/proc/sys/kernel/core_pattern", W_OK) == 0;
	return mount("proc", target, "proc",
		     MS_NOSUID | MS_NODEV | MS_NOEXEC | (powerful ? MS_RDONLY : 0), NULL) == 0;
}

static bool renew_terminals(void)
{
	return mount("devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC,
		     "newinstance,ptmxmode=0666,mode=620") == 0;
}

static bool put_back(const struct mount *m, int tree)
{
	AUTO(mem) char *parent = path_parent(m->target);
	struct err ignored;
	if (!file_make_dirs(m->directory && tree >= 0 ? m->target : parent, 0755, &ignored))
		return false;
	if (m->kind == MOUNT_LINK)
		return symlink(m->source, m->target) == 0;
	return (m->directory || mknod(m->target, S_IFREG | 0444, 0) == 0) &&
	       move_mount(tree, "", AT_FDCWD, m->target, MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

static bool mount_tmpfs(const char *target, uint64_t max_bytes)
{
	AUTO(mem)
	char *options =
		max_bytes ? xformat("mode=1777,size=%" PRIu64, max_bytes) : xstrdup("mode=1777");
	return mount("tmpfs", target, "tmpfs", MS_NOSUID | MS_NODEV, options) == 0;
}

/* The new tmpfs covers the template's, so what lies in that, such as a workspace, is carried over.
 * The kernel keeps each of those mounts locked to the flags that bubblewrap gave it. */
static bool renew_scratch(const struct setup *s, size_t index)
{
	const struct mount *mounts = s->plan.mounts;
	AUTO(mem) int *trees = xresize(NULL, s->plan.count, sizeof(int));
	bool done = true;
	for (size_t i = index + 1; i < s->plan.count; i++) {
		trees[i] = -1;
		if (done && mounts[i].parent == index && mounts[i].kind != MOUNT_LINK)
			done = (trees[i] = open_tree(AT_FDCWD, mounts[i].target,
						     OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC |
							     AT_RECURSIVE)) >= 0;
	}
	done = done && mount_tmpfs(mounts[index].target, s->max_tmp_bytes);
	for (size_t i = index + 1; i < s->plan.count; i++) {
		AUTO(fd) int tree = trees[i];
		done = done && (mounts[i].parent != index || put_back(&mounts[i], tree));
	}
	return done;
}

static bool renew_mount(const struct setup *s, size_t index)
{
	switch (s->plan.mounts[index].kind) {
	case MOUNT_PROC:
		return renew_proc(s->plan.mounts[index].target);
	case MOUNT_DEV:
		return renew_terminals();
	case MOUNT_SCRATCH:
		return renew_scratch(s, index);
	default:
		return true;
	}
}

bool renew_sandbox(const struct setup *s, uid_t uid, gid_t gid, struct err *e)
{
	if (!map_ids(uid, gid) || !forbid_user_namespaces())
		return fail(e, ERR_SANDBOX, errno, "cannot set up a user namespace");
	umask(0);
	for (size_t i = 0; i < s->plan.count; i++)
		if (!renew_mount(s, i))
			return fail(e, ERR_SANDBOX, errno, "cannot mount %s afresh",
				    s->plan.mounts[i].target);
	if (s->network == NETWORK_OWN_LOOPBACK && !namespace_raise_loopback())
		return fail(e, ERR_SANDBOX, errno, "cannot set up the loopback");
	return true;
}
