/* Keeping a runaway command from taking the machine. */
#include "broker/init/limits.h"

#include "broker/init/memory.h"
#include "common/proc.h"

#include <fts.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <sys/xattr.h>

/* On /tmp while it is over the limit, so that the next sandbox knows without a walk. */
#define FULL_MARK "user.zuno.full"
#define STOPPED "the sandbox stopped the command: "

enum {
	EARLY_LOOKS = 20,
	EARLY_PERIOD_MS = 25,
	LATE_PERIOD_MS = 250,
	/* Measuring /tmp is a walk. It is done when the disk's use passes a multiple of this, which
	 * many small commands do as surely as one large one... */
	TMP_STEP_BYTES = 1 << 20,
	/* ...and now and then, since deletions elsewhere on the disk can mask that. */
	TMP_EVERY_LOOKS = 40,
};

/* RLIMIT_NPROC does not bind root, and before Linux 5.14 it counts the user's other processes. */
static bool kernel_counts_processes(void)
{
	struct utsname host;
	return geteuid() != 0 && uname(&host) == 0 && strverscmp(host.release, "5.14") >= 0;
}

static uint64_t disk_used(const char *path)
{
	struct statvfs st;
	return statvfs(path, &st) < 0 ? 0 : (st.f_blocks - st.f_bfree) * st.f_frsize;
}

void limits_init(struct limits *l, const struct setup *s)
{
	*l = (struct limits){ .setup = s };
	for (size_t i = 0; s->max_tmp_bytes && !l->tmp && i < s->plan.count; i++)
		if (s->plan.mounts[i].kind == MOUNT_PRIVATE)
			l->tmp = &s->plan.mounts[i];
	clock_gettime(CLOCK_REALTIME_COARSE, &l->began);
	l->disk_bytes = l->tmp ? disk_used(l->tmp->target) : 0;
}

void limits_impose(const struct setup *s)
{
	struct rlimit limit;
	if (!s->max_processes || !kernel_counts_processes() || getrlimit(RLIMIT_NPROC, &limit) < 0)
		return;
	/* The init counts as one. */
	limit.rlim_max = MIN(limit.rlim_max - 1, s->max_processes) + 1;
	limit.rlim_cur = MIN(limit.rlim_cur, limit.rlim_max);
	setrlimit(RLIMIT_NPROC, &limit);
}

int limits_period_ms(const struct limits *l)
{
	return l->looks < EARLY_LOOKS ? EARLY_PERIOD_MS : LATE_PERIOD_MS;
}

/* Whether another mount, such as a workspace, is at this path in /tmp. Its files do not count. */
static bool is_foreign(const struct limits *l, const char *path)
{
	const struct plan *plan = &l->setup->plan;
	for (size_t i = 0; i < plan->count; i++)
		if (plan->mounts[i].kind != MOUNT_PRIVATE && str_eq(plan->mounts[i].target, path))
			return true;
	return false;
}

static bool is_recent(const struct limits *l, const struct stat *st)
{
	return st->st_ctim.tv_sec != l->began.tv_sec ? st->st_ctim.tv_sec > l->began.tv_sec
						     : st->st_ctim.tv_nsec > l->began.tv_nsec;
}

/* Returns whether any file was written since the sandbox was built. */
static bool measure_tmp(struct limits *l)
{
	FTS *walk =
		fts_open((char *const[]){ l->tmp->target, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	bool written = false;
	l->tmp_bytes = 0;
	if (!walk)
		return false;
	for (FTSENT *entry; (entry = fts_read(walk));) {
		const struct stat *st = entry->fts_statp;
		if (entry->fts_info == FTS_D && is_foreign(l, entry->fts_path)) {
			fts_set(walk, entry, FTS_SKIP);
		} else if (entry->fts_info == FTS_F) {
			l->tmp_bytes += st->st_blocks * S_BLKSIZE / MAX(st->st_nlink, 1);
			written |= is_recent(l, st);
		}
	}
	fts_close(walk);
	return written;
}

static bool is_due(const struct limits *l, uint64_t used)
{
	uint64_t max = l->setup->max_tmp_bytes;
	if (used == l->disk_bytes)
		return false;
	if (l->looks % TMP_EVERY_LOOKS == TMP_EVERY_LOOKS - 1)
		return true;
	if (l->tmp_bytes && l->tmp_bytes < max)
		return used > l->disk_bytes + (max - l->tmp_bytes);
	uint64_t step = MIN(max / 4 + 1, TMP_STEP_BYTES);
	return used / step != l->disk_bytes / step ||
	       getxattr(l->tmp->target, FULL_MARK, NULL, 0) >= 0;
}

static bool hold_tmp(struct limits *l, struct err *e)
{
	if (!l->tmp)
		return true;
	uint64_t max = l->setup->max_tmp_bytes, used = disk_used(l->tmp->target);
	if (!is_due(l, used))
		return true;
	l->disk_bytes = used;
	bool written = measure_tmp(l);
	if (l->tmp_bytes > max)
		setxattr(l->tmp->target, FULL_MARK, "", 0, 0);
	else
		removexattr(l->tmp->target, FULL_MARK);
	/* A command that writes nothing there may run: it could be the one that clears up. */
	if (!written || l->tmp_bytes <= max)
		return true;
	return fail(e, ERR_TOO_LARGE, 0,
		    STOPPED "/tmp holds %" PRIu64 " bytes, over the limit of %" PRIu64
			    "; remove files from it, or raise sandbox.limits.tmpBytes",
		    l->tmp_bytes, max);
}

bool limits_hold_stored(struct limits *l, struct err *e)
{
	const struct setup *s = l->setup;
	if (s && s->max_memory_bytes && memory_exceeds(&s->plan, s->max_memory_bytes))
		return fail(e, ERR_TOO_LARGE, 0,
			    STOPPED "it used more than %" PRIu64 " bytes of memory, counting its "
				    "files in /dev/shm and /var/tmp; sandbox.limits.memoryBytes "
				    "sets that limit",
			    s->max_memory_bytes);
	return hold_tmp(l, e);
}

static void add_threads(const struct process_facts *p, void *threads)
{
	if (p->pid != 1)
		*(uint64_t *)threads += p->threads;
}

bool limits_hold(struct limits *l, struct err *e)
{
	const struct setup *s = l->setup;
	uint64_t threads = 0;
	l->looks++;
	if (s->max_processes && !kernel_counts_processes())
		proc_each(add_threads, &threads);
	if (threads > s->max_processes)
		return fail(e, ERR_TOO_LARGE, 0,
			    STOPPED "it had more than %" PRIu64 " processes and threads; "
				    "sandbox.limits.processes sets that limit",
			    s->max_processes);
	return limits_hold_stored(l, e);
}
