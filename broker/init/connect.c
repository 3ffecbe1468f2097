/* Making a command's connections for it, so that none reaches a Unix socket outside.
 *
 * Another thread of the command can change the address, or the descriptor, at any moment. So the
 * kernel is never told to go on with the call: the init copies both once, judges the copies, and
 * connects with them. */
#include "broker/init/connect.h"

#include "broker/base/listeners.h"
#include "broker/base/mount_table.h"
#include "broker/base/thread.h"
#include "common/mem.h"
#include "common/proc.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <sys/un.h>

enum { PATH_OFFSET = offsetof(struct sockaddr_un, sun_path) };

struct call {
	int listener;
	bool host_network;
	struct seccomp_notif notice;
	union {
		struct sockaddr any;
		struct sockaddr_un local;
		struct sockaddr_storage room; /* zeroed, so a NUL follows any path */
	} address;
	socklen_t size;
	int file; /* what a path in the address led to, or -1 */
};

/* Like the steps below, this returns 0 or an errno. */
static int connect_to(int fd, const void *address, socklen_t size)
{
	return connect(fd, address, size) < 0 ? errno : 0;
}

static int option(int fd, int name)
{
	int value = -1;
	getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){ sizeof(value) });
	return value;
}

static bool is_inside(const struct call *c, const struct listener_query *q)
{
	uint32_t socket = listeners_find(q);
	return socket && (!c->host_network || proc_holds_socket(socket));
}

/* Opens the path as the caller would see it. */
static int pin(struct call *c)
{
	const char *path = c->address.local.sun_path, *own = str_after(path, "/proc/self/");
	AUTO(mem)
	char *seen =
		own ? xformat("/proc/%u/%s", c->notice.pid, own)
		    : xformat("/proc/%u/%s/%s", c->notice.pid, *path == '/' ? "root" : "cwd", path);
	return (c->file = open(seen, O_PATH | O_CLOEXEC)) < 0 ? errno : 0;
}

static int connect_to_file(const struct call *c, int fd)
{
	struct statx st;
	struct statvfs filesystem;
	if (fstatvfs(c->file, &filesystem) < 0 ||
	    statx(c->file, "", AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_MNT_ID, &st) < 0)
		return errno;
	if (!S_ISSOCK(st.stx_mode))
		return ECONNREFUSED;
	struct listener_query q = { .type = option(fd, SO_TYPE),
				    .device = makedev(st.stx_dev_major, st.stx_dev_minor),
				    .inode = st.stx_ino };
	if (st.stx_mask & STATX_MNT_ID)
		mounts_find_device(st.stx_mnt_id, &q.device);
	/* In a writable place it is most likely an earlier command's, and programs clear a stale
	 * socket away only when they are told that nobody listens. */
	if (!is_inside(c, &q))
		return filesystem.f_flag & ST_RDONLY ? EACCES : ECONNREFUSED;
	struct sockaddr_un pinned = { .sun_family = AF_UNIX };
	snprintf(pinned.sun_path, sizeof(pinned.sun_path), "/proc/self/fd/%d", c->file);
	return connect_to(fd, &pinned, sizeof(pinned));
}

static int connect_locally(const struct call *c, int fd)
{
	if (c->size <= PATH_OFFSET || c->size > sizeof(c->address.local) ||
	    c->address.any.sa_family != AF_UNIX)
		return EINVAL;
	if (c->file >= 0)
		return connect_to_file(c, fd);
	struct listener_query q = { .type = option(fd, SO_TYPE),
				    .name = c->address.local.sun_path,
				    .name_size = c->size - PATH_OFFSET };
	return is_inside(c, &q) ? connect_to(fd, &c->address, c->size) : ECONNREFUSED;
}

static int copy_address(struct call *c)
{
	const __u64 *arguments = c->notice.data.args;
	if ((c->size = arguments[2]) > sizeof(c->address))
		return EINVAL;
	struct iovec ours = { &c->address, c->size };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process */
	struct iovec theirs = { (void *)(uintptr_t)arguments[1], c->size };
	if (process_vm_readv(c->notice.pid, &ours, 1, &theirs, 1, 0) != c->size)
		return EFAULT;
	bool is_path = c->address.any.sa_family == AF_UNIX && c->size <= sizeof(c->address.local) &&
		       *c->address.local.sun_path;
	return is_path ? pin(c) : 0;
}

static int carry_out(const struct call *c)
{
	AUTO(fd) int process = pidfd_open(proc_read_number(c->notice.pid, "status", "Tgid:"), 0);
	AUTO(fd) int fd = process < 0 ? -1 : pidfd_getfd(process, (int)c->notice.data.args[0], 0);
	if (fd < 0)
		return errno;
	/* If the caller still waits, its pid has not passed to another process meanwhile. */
	if (ioctl(c->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &c->notice.id) < 0)
		return errno;
	int family = option(fd, SO_DOMAIN);
	if (family < 0)
		return ENOTSOCK;
	return family == AF_UNIX ? connect_locally(c, fd) : connect_to(fd, &c->address, c->size);
}

static void answer(struct call *take_c, int error)
{
	struct seccomp_notif_resp response = { .id = take_c->notice.id, .error = -error };
	ioctl(take_c->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
	drop_fd(&take_c->file);
	free(take_c);
}

static void *call_main(void *call)
{
	answer(call, carry_out(call));
	return NULL;
}

void connect_serve(int listener, bool host_network)
{
	struct call *c = NEW(struct call);
	c->listener = listener;
	c->host_network = host_network;
	c->file = -1;
	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &c->notice) < 0) {
		free(c);
		return;
	}
	/* Most calls are libc looking for nscd, and end here without the cost of a thread. */
	int error = copy_address(c);
	if (error || !thread_start(call_main, c))
		answer(c, error ?: ENOBUFS);
}
