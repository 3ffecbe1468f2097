/* The seccomp filter of a confined command. */
#include "broker/linux/seccomp_filter.h"

#include "common/file.h"

#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* The circumstances in which a rule applies. A rule needs all those that it names. */
enum { OFFLINE = 1, AS_ROOT = 2, SUPERVISED = 4, PAIRS_ONLY = 8, NO_DATAGRAMS = 16 };

#define REFUSE SCMP_ACT_ERRNO(EPERM)
#define ABSENT SCMP_ACT_ERRNO(ENOSYS)
/* clang-format off */
#define IS(index, op, value) { index, SCMP_CMP_##op, value, 0 }
#define MASKED(index, mask, value) { index, SCMP_CMP_MASKED_EQ, mask, value }
/* clang-format on */
/* The kernel ignores the upper half of an `int` argument, so a rule must too. */
#define INT_IS(index, value) MASKED(index, UINT32_MAX, value)
#define HAS_BIT(index, bit) MASKED(index, bit, bit)
#define TYPE_IS(type) MASKED(1, 0xf, type)
/* With any of its upper half set, a family is refused as unknown. */
#define DOMAIN(op, family) IS(0, op, family)

/* libseccomp 2.5.4 has no name for it. The number is the same on x86-64 and aarch64. */
enum { CALL_FCHMODAT2 = 452 };

static const int refused_calls[] = {
	/* Other processes. */
	SCMP_SYS(ptrace),
	SCMP_SYS(process_vm_readv),
	SCMP_SYS(process_vm_writev),
	SCMP_SYS(pidfd_getfd),
	/* What io_uring does, no filter sees. */
	SCMP_SYS(io_uring_setup),
	SCMP_SYS(io_uring_enter),
	SCMP_SYS(io_uring_register),
	/* Keyrings belong to no namespace, and hold the user's secrets. */
	SCMP_SYS(add_key),
	SCMP_SYS(request_key),
	SCMP_SYS(keyctl),
	/* Mounts and namespaces. */
	SCMP_SYS(mount),
	SCMP_SYS(umount2),
	SCMP_SYS(pivot_root),
	SCMP_SYS(setns),
	SCMP_SYS(open_tree),
	SCMP_SYS(move_mount),
	SCMP_SYS(fsopen),
	SCMP_SYS(fspick),
	SCMP_SYS(mount_setattr),
	SCMP_SYS(open_by_handle_at),
	/* The kernel's insides. */
	SCMP_SYS(bpf),
	SCMP_SYS(perf_event_open),
	SCMP_SYS(userfaultfd),
	SCMP_SYS(syslog),
};

static const struct rule {
	unsigned when;
	uint32_t action;
	int call;
	struct scmp_arg_cmp tests[2];
} rules[] = {
	/* clone3 has its flags in memory. Told that it is absent, libc uses clone. */
	{ 0, ABSENT, SCMP_SYS(clone3), {} },
	{ 0, REFUSE, SCMP_SYS(clone), { HAS_BIT(0, CLONE_NEWUSER) } },
	{ 0, REFUSE, SCMP_SYS(unshare), { HAS_BIT(0, CLONE_NEWUSER) } },
	{ 0, REFUSE, SCMP_SYS(ioctl), { INT_IS(1, TIOCSTI) } },
	{ 0, REFUSE, SCMP_SYS(ioctl), { INT_IS(1, TIOCLINUX) } },
	/* Setting the limits of another process, which could be the init or a thread of it. */
	{ 0, REFUSE, SCMP_SYS(prlimit64), { IS(0, NE, 0), IS(2, NE, 0) } },

	{ OFFLINE, REFUSE, SCMP_SYS(socket), { DOMAIN(NE, AF_UNIX) } },
	{ 0, REFUSE, SCMP_SYS(socketpair), { DOMAIN(NE, AF_UNIX) } },
	{ PAIRS_ONLY, REFUSE, SCMP_SYS(socket), { DOMAIN(EQ, AF_UNIX) } },
	/* A datagram names its destination in memory, with no call to connect. */
	{ SUPERVISED, REFUSE, SCMP_SYS(socket), { DOMAIN(EQ, AF_UNIX), TYPE_IS(SOCK_DGRAM) } },
	{ SUPERVISED, REFUSE, SCMP_SYS(socket), { DOMAIN(EQ, AF_UNIX), TYPE_IS(SOCK_RAW) } },
	{ NO_DATAGRAMS,
	  REFUSE,
	  SCMP_SYS(socketpair),
	  { DOMAIN(EQ, AF_UNIX), TYPE_IS(SOCK_DGRAM) } },
	{ NO_DATAGRAMS, REFUSE, SCMP_SYS(socketpair), { DOMAIN(EQ, AF_UNIX), TYPE_IS(SOCK_RAW) } },
	{ SUPERVISED, SCMP_ACT_NOTIFY, SCMP_SYS(connect), {} },
	/* The init could not connect for a process that had made itself undumpable. */
	{ SUPERVISED, SCMP_ACT_ERRNO(0), SCMP_SYS(prctl), { INT_IS(0, PR_SET_DUMPABLE) } },

	/* A setuid file of root's would make root of any user on the host who can reach it. */
	{ AS_ROOT, REFUSE, SCMP_SYS(chmod), { HAS_BIT(1, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(fchmod), { HAS_BIT(1, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(fchmodat), { HAS_BIT(2, S_ISUID) } },
	{ AS_ROOT, REFUSE, CALL_FCHMODAT2, { HAS_BIT(2, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(creat), { HAS_BIT(1, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(mknod), { HAS_BIT(1, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(mknodat), { HAS_BIT(2, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(open), { HAS_BIT(1, O_CREAT), HAS_BIT(2, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(open), { HAS_BIT(1, O_TMPFILE), HAS_BIT(2, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(openat), { HAS_BIT(2, O_CREAT), HAS_BIT(3, S_ISUID) } },
	{ AS_ROOT, REFUSE, SCMP_SYS(openat), { HAS_BIT(2, O_TMPFILE), HAS_BIT(3, S_ISUID) } },
	{ AS_ROOT, ABSENT, SCMP_SYS(openat2), {} },
};

static inline void drop_filter(scmp_filter_ctx *p)
{
	seccomp_release(*p);
}

/* With a network there is IP, and netlink to list the interfaces. Other families, such as vsock,
 * take no notice of namespaces. */
static int limit_families(scmp_filter_ctx filter)
{
	int status = seccomp_rule_add(filter, REFUSE, SCMP_SYS(socket), 1,
				      SCMP_A0(SCMP_CMP_GT, AF_NETLINK, 0));
	for (int family = AF_INET + 1; !status && family < AF_NETLINK; family++)
		if (family != AF_INET6)
			status = seccomp_rule_add(filter, REFUSE, SCMP_SYS(socket), 1,
						  SCMP_A0(SCMP_CMP_EQ, family, 0));
	return status;
}

/* Returns a negative errno. Only the native ABI is added, so any other is fatal. */
static int export(unsigned circumstances, int fd)
{
	AUTO(filter) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	if (!filter)
		return -ENOMEM;
	int status = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
	for (size_t i = 0; !status && i < COUNT(refused_calls); i++)
		status = seccomp_rule_add(filter, REFUSE, refused_calls[i], 0);
	for (const struct rule *r = rules; !status && r < rules + COUNT(rules); r++)
		if ((r->when & circumstances) == r->when)
			status = seccomp_rule_add_array(filter, r->action, r->call,
							!!r->tests[0].op + !!r->tests[1].op,
							r->tests);
	if (!status && !(circumstances & OFFLINE))
		status = limit_families(filter);
	return status ?: seccomp_export_bpf(filter, fd);
}

static bool compile(unsigned circumstances, struct buf *out, struct err *e)
{
	AUTO(fd) int fd = memfd_create("filter", MFD_CLOEXEC);
	int status = fd < 0 ? -errno : export(circumstances, fd);
	if (status)
		return fail(e, ERR_IO, -status, "cannot compile the seccomp filter");
	lseek(fd, 0, SEEK_SET);
	AUTO(buf) struct buf program = { 0 };
	if (!file_read_fd(fd, 1 << 16, &program, e))
		return false;
	*out = TAKE(program, (struct buf){ 0 });
	return true;
}

bool filter_compile(bool network, enum socket_isolation isolation, struct buf *out, struct err *e)
{
	static const unsigned by_isolation[] = {
		[SOCKETS_PAIRS_ONLY] = PAIRS_ONLY | NO_DATAGRAMS,
		[SOCKETS_SUPERVISED] = SUPERVISED | NO_DATAGRAMS,
		[SOCKETS_LANDLOCK] = 0,
	};
	static struct buf programs[COUNT(by_isolation)][2];
	struct buf *program = &programs[isolation][network];
	if (!program->size &&
	    !compile(by_isolation[isolation] | (network ? 0 : OFFLINE) | (geteuid() ? 0 : AS_ROOT),
		     program, e))
		return false;
	buf_add(out, program->data, program->size);
	return true;
}
