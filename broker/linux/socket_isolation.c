/* Choosing how the host's Unix sockets are kept from commands. */
#include "broker/linux/socket_isolation.h"

#include "broker/base/landlock.h"
#include "broker/base/listeners.h"
#include "broker/linux/child.h"
#include "common/file.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* From this level on, Yama keeps a process from looking into its own descendants. */
enum { YAMA_ADMIN_ONLY = 2 };

/* Tries each thing that supervision needs. An outer sandbox may have taken the one listener that
 * a process can have, so this installs a filter, and must run in a child. */
static bool can_supervise(UNUSED const void *data)
{
	AUTO(buf) struct buf yama = { 0 };
	struct err ignored;
	file_read("/proc/sys/kernel/yama/ptrace_scope", 64, &yama, &ignored);
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	int self = pidfd_open(getpid(), 0);
	return strtol(buf_str(&yama), NULL, 10) < YAMA_ADMIN_ONLY &&
	       pidfd_getfd(self, self, 0) >= 0 && listeners_are_visible() &&
	       prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
	       syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
		       &(struct sock_fprog){ 1, &allow }) >= 0;
}

enum socket_isolation socket_isolation_best(void)
{
	static enum socket_isolation best;
	static bool known;
	if (TAKE(known, true))
		return best;
	if (landlock_isolates_sockets())
		best = SOCKETS_LANDLOCK;
	else
		best = child_call(can_supervise, NULL) ? SOCKETS_SUPERVISED : SOCKETS_PAIRS_ONLY;
	return best;
}
