/* Giving up what the daemon never needs. */
#include "daemon/life/seal.h"

#include "common/privilege.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/prctl.h>

/* LeakSanitizer looks for leaks from a task of its own, which traces our threads. */
#ifdef __SANITIZE_ADDRESS__
enum { HARMLESS_CLONES = CLONE_THREAD | CLONE_UNTRACED };
#else
enum { HARMLESS_CLONES = CLONE_THREAD };
#endif

static const int forbidden[] = {
	SCMP_SYS(execve),
	SCMP_SYS(execveat),
	SCMP_SYS(fork),
	SCMP_SYS(vfork),
	SCMP_SYS(unshare),
	SCMP_SYS(setns),
	SCMP_SYS(mount),
	SCMP_SYS(umount2),
	SCMP_SYS(pivot_root),
	SCMP_SYS(chroot),
#ifndef __SANITIZE_ADDRESS__
	SCMP_SYS(ptrace),
#endif
	SCMP_SYS(process_vm_readv),
	SCMP_SYS(process_vm_writev),
	SCMP_SYS(pidfd_getfd),
	SCMP_SYS(bpf),
	SCMP_SYS(perf_event_open),
	SCMP_SYS(userfaultfd),
	SCMP_SYS(io_uring_setup),
};

void seal_memory(void)
{
	prctl(PR_SET_DUMPABLE, 0);
}

/* Returns 0 or a negated errno value. */
static int load_filter(scmp_filter_ctx filter)
{
	int status = seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS);
	for (size_t i = 0; !status && i < COUNT(forbidden); i++)
		status = seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), forbidden[i], 0);
	/* A filter cannot read the flags of clone3; this answer makes libc fall back to clone. */
	status = status ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
	status = status
			 ?: seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1,
					     SCMP_A0(SCMP_CMP_MASKED_EQ, HARMLESS_CLONES, 0));
	return status ?: seccomp_load(filter);
}

bool seal_process(struct err *e)
{
	if (!privilege_drop(e))
		return false;
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int status = filter ? load_filter(filter) : -ENOMEM;
	seccomp_release(filter);
	return !status || fail(e, ERR_IO, -status, "cannot seal the daemon with seccomp");
}
