/* How much memory a command takes, in its processes and outside them. */
#include "broker/init/memory.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/proc.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <sys/msg.h>
#include <sys/shm.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>

struct usage {
	uint64_t private_bytes, shared_bytes; /* what the processes have mapped */
	uint64_t parked_bytes;		      /* what stays whether or not anybody maps it */
	uint64_t twice_bytes;		      /* what is both shared and parked */
	/* A tree of `struct object`: each memfd, and with inode 0 each tmpfs. */
	void *parked;
};

static int compare_objects(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct object));
}

static bool is_parked(const struct usage *u, struct object o)
{
	return tfind(&o, &u->parked, compare_objects);
}

static void park(struct usage *u, struct object o, uint64_t bytes)
{
	if (is_parked(u, o))
		return;
	tsearch(memcpy(NEW(struct object), &o, sizeof(o)), &u->parked, compare_objects);
	u->parked_bytes += bytes;
}

static void add_scratch(struct usage *u, const struct plan *plan)
{
	for (const struct mount *m = plan->mounts; m < plan->mounts + plan->count; m++) {
		struct statvfs fs;
		if (m->kind == MOUNT_SCRATCH && statvfs(m->target, &fs) == 0)
			park(u, (struct object){ m->object.device, 0 },
			     (fs.f_blocks - fs.f_bfree) * fs.f_frsize);
	}
}

/* The sandbox has an IPC namespace of its own, so the kernel's totals are the command's. */
static void add_system_v(struct usage *u)
{
	struct shm_info segments;
	struct msginfo queues;
	if (shmctl(0, SHM_INFO, (struct shmid_ds *)&segments) >= 0)
		u->parked_bytes += (segments.shm_rss + segments.shm_swp) * getpagesize();
	if (msgctl(0, MSG_INFO, (struct msqid_ds *)&queues) >= 0)
		u->parked_bytes += queues.msgtql;
}

static void add_memfds(struct usage *u, pid_t pid)
{
	AUTO(mem) char *directory = xformat("/proc/%d/fd", pid);
	AUTO(strv) struct strv numbers = { 0 };
	file_list(directory, &numbers);
	STRV_EACH (number, &numbers) {
		AUTO(mem) char *link = xformat("%s/%s", directory, number);
		char start[sizeof("/memfd:")] = "";
		struct stat st;
		if (readlink(link, start, sizeof(start) - 1) > 0 && str_eq(start, "/memfd:") &&
		    stat(link, &st) == 0)
			park(u, (struct object){ st.st_dev, st.st_ino }, st.st_blocks * S_BLKSIZE);
	}
}

static void add_process(const struct process_facts *p, void *data)
{
	struct usage *u = data;
	if (p->pid == 1)
		return;
	u->private_bytes += 1024 * proc_read_number(p->pid, "smaps_rollup", "Pss_Anon:");
	u->shared_bytes += 1024 * proc_read_number(p->pid, "smaps_rollup", "Pss_Shmem:");
	add_memfds(u, p->pid);
}

/* Goes through each mapping, which is slow. A private one may hold copies, which are no part of
 * its file. */
static void add_parked_mappings(const struct process_facts *p, void *data)
{
	struct usage *u = data;
	AUTO(mem) char *path = xformat("/proc/%d/smaps", p->pid), *line = NULL;
	FILE *mappings = p->pid == 1 ? NULL : fopen(path, "re");
	bool parked = false;
	uint64_t inode = 0, share = 0, copies = 0;
	for (size_t size = 0; mappings && getline(&line, &size, mappings) > 0;) {
		unsigned major = 0, minor = 0;
		int name = 0;
		/* NOLINTBEGIN(cert-err34-c): the kernel wrote these numbers. */
		if (sscanf(line, "%*x-%*x %*s %*x %x:%x %" SCNu64 " %n", &major, &minor, &inode,
			   &name) == 3)
			parked = str_after(line + name, "/SYSV") ||
				 is_parked(u, (struct object){ makedev(major, minor), 0 }) ||
				 is_parked(u, (struct object){ makedev(major, minor), inode });
		else if (parked && sscanf(line, "Pss: %" SCNu64, &share) != 1 &&
			 sscanf(line, "Anonymous: %" SCNu64, &copies) == 1 && share > copies)
			u->twice_bytes += 1024 * (share - copies);
		/* NOLINTEND(cert-err34-c) */
	}
	if (mappings)
		fclose(mappings);
}

bool memory_exceeds(const struct plan *plan, uint64_t max_bytes)
{
	struct usage u = { 0 };
	proc_each(add_process, &u);
	add_scratch(&u, plan);
	add_system_v(&u);
	uint64_t total = u.private_bytes + u.shared_bytes + u.parked_bytes;
	if (total > max_bytes && u.shared_bytes && u.parked_bytes)
		proc_each(add_parked_mappings, &u);
	tdestroy(u.parked, free);
	return total - (u.twice_bytes < u.shared_bytes ? u.twice_bytes : u.shared_bytes) >
	       max_bytes;
}
