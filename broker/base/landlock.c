/* Landlock, which guards what read-only mounts do not: FIFOs, later mounts and Unix sockets. */
#include "broker/base/landlock.h"

#include "broker/base/mount_table.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

/* What older kernel headers lack. */
enum {
	ACCESS_REFER = 1 << 13,
	ACCESS_TRUNCATE = 1 << 14,
	ACCESS_UNIX_SOCKET = 1 << 16,
	SCOPE_ABSTRACT_SOCKET = 1 << 0,
	ABI_REFER = 2,
	ABI_TRUNCATE = 3,
	ABI_SCOPES = 6,
};

struct ruleset {
	uint64_t files, network, scopes;
};

#define ACCESS_CONTENT (LANDLOCK_ACCESS_FS_WRITE_FILE | ACCESS_TRUNCATE)
#define ACCESS_ENTRIES                                                                             \
	(LANDLOCK_ACCESS_FS_REMOVE_DIR | LANDLOCK_ACCESS_FS_REMOVE_FILE |                          \
	 LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_DIR |                              \
	 LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_MAKE_SOCK |                              \
	 LANDLOCK_ACCESS_FS_MAKE_FIFO | LANDLOCK_ACCESS_FS_MAKE_BLOCK |                            \
	 LANDLOCK_ACCESS_FS_MAKE_SYM | ACCESS_REFER)

static long abi(void)
{
	return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

static int create(const struct ruleset *r)
{
	return syscall(SYS_landlock_create_ruleset, r, sizeof(*r), 0);
}

bool landlock_limits_writes(void)
{
	return abi() >= ABI_REFER;
}

bool landlock_isolates_sockets(void)
{
	AUTO(fd) int fd = create(&(struct ruleset){ ACCESS_UNIX_SOCKET, 0, SCOPE_ABSTRACT_SOCKET });
	return fd >= 0;
}

/* No place is granted the right to connect to Unix sockets. Landlock always allows those that were
 * bound inside the same sandbox, so a command can use its own and no others. */
static uint64_t granted(const struct mount *m)
{
	if (m->kind == MOUNT_DEV || m->kind == MOUNT_PROC)
		return ACCESS_CONTENT;
	if (!m->pin && (mount_persists(m->kind) || m->kind == MOUNT_SCRATCH))
		return ACCESS_CONTENT | ACCESS_ENTRIES;
	return 0;
}

static bool allow(int ruleset, const char *path, uint64_t access)
{
	AUTO(fd) int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct landlock_path_beneath_attr rule = { .allowed_access = access, .parent_fd = fd };
	return fd >= 0 &&
	       syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0;
}

bool landlock_restrict(const struct plan *plan, struct err *e)
{
	long version = abi();
	if (version < ABI_REFER)
		return true;
	/* Handling truncation slows every open. Read-only mounts forbid it anyway, so it matters
	 * only where the host could mount something writable into the sandbox later. */
	bool truncation = version >= ABI_TRUNCATE && mounts_may_arrive();
	struct ruleset handled = {
		.files = ACCESS_ENTRIES | LANDLOCK_ACCESS_FS_WRITE_FILE |
			 (truncation ? ACCESS_TRUNCATE : 0) |
			 (landlock_isolates_sockets() ? ACCESS_UNIX_SOCKET : 0),
		.scopes = version >= ABI_SCOPES ? SCOPE_ABSTRACT_SOCKET : 0,
	};
	AUTO(fd) int ruleset = create(&handled);
	bool built = ruleset >= 0 && allow(ruleset, "/", ACCESS_REFER);
	for (size_t i = 0; built && i < plan->count; i++) {
		uint64_t access = granted(&plan->mounts[i]) & handled.files;
		built = !access || allow(ruleset, plan->mounts[i].target, access);
	}
	if (!built || syscall(SYS_landlock_restrict_self, ruleset, 0) < 0)
		return fail(e, ERR_IO, errno, "cannot apply the Landlock rules");
	return true;
}
