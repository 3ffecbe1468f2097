/* The directories in which the host's processes work. */
#include "daemon/sandbox/working_directories.h"

#include "common/mem.h"
#include "daemon/base/mutex.h"
#include "daemon/sandbox/policy.h"

#include <dirent.h>
#include <limits.h>
#include <sys/param.h>
#include <uv.h>

enum { LOOK_EVERY_MS = 10 * 1000 };

struct known {
	long pid;
	ino_t inode; /* another for each process that has had the pid */
	uint64_t first_ms, last_ms;
	char *directory; /* NULL if it cannot be told */
};

static void look(struct known *k, uint64_t now_ms)
{
	if (now_ms - k->last_ms < MIN((k->last_ms - k->first_ms) / 2, LOOK_EVERY_MS))
		return;
	AUTO(mem) char *link = xformat("/proc/%ld/cwd", k->pid);
	char directory[PATH_MAX];
	ssize_t size = readlink(link, directory, sizeof(directory));
	free(k->directory);
	k->directory = size > 0 ? xstrndup(directory, size) : NULL;
	k->last_ms = now_ms;
}

void working_directories_find(const struct strv *roots, struct strv *out)
{
	static struct known *all; /* by pid, which is the order of /proc */
	static size_t count;
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* /proc never stalls */
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&lock);
	DIR *proc = opendir("/proc");
	if (!proc)
		return;
	AUTO(mem) struct known *old = TAKE(all, NULL);
	size_t old_count = TAKE(count, 0), at = 0;
	uint64_t now_ms = uv_hrtime() / 1000000;
	for (const struct dirent *entry; (entry = readdir(proc));) {
		long pid = strtol(entry->d_name, NULL, 10);
		if (pid <= 0)
			continue;
		while (at < old_count && old[at].pid < pid)
			at++;
		struct known *k = PUSH(all, count);
		if (at < old_count && old[at].pid == pid && old[at].inode == entry->d_ino)
			*k = TAKE(old[at], (struct known){ 0 });
		else
			*k = (struct known){ pid, entry->d_ino, now_ms, now_ms, NULL };
		look(k, now_ms);
		if (k->directory && policy_covers(roots, k->directory))
			strv_add_once(out, k->directory);
	}
	closedir(proc);
	for (size_t i = 0; i < old_count; i++)
		free(old[i].directory);
}
