/* Which live process of the host a server's lock file belongs to. The number in the file proves
 * little: it may have gone to another process since, or be of another PID namespace. */
#include "daemon/sandbox/lock_holder.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/proc.h"
#include "daemon/base/host.h"
#include "daemon/base/mutex.h"
#include "daemon/config/agent_work.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <time.h>

enum {
	CLOCK_SLACK_S = 2,
	PROMPT_S = 5, /* most servers write their pid within this time of starting */
	KERNEL_THREAD = 0x200000,
	PROC_FILE_MAX = 64 << 10,
	ANSWERS_MAX = 256,
};

struct process {
	struct lock_holder holder;
	pid_t parent;
	uint64_t start_ticks;
};

struct lock {
	const char *path;
	struct stat st, directory;
	pid_t pid;
	time_t written_s;
	bool copied; /* it names the directory of another lock as its own */
	struct process found;
};

static bool read_proc(pid_t pid, const char *name, struct buf *out)
{
	AUTO(mem) char *path = xformat("/proc/%d/%s", pid, name);
	struct err ignored;
	return file_read(path, PROC_FILE_MAX, out, &ignored) && out->size;
}

/* False for a process that has ended, and for a thread of the kernel. */
static bool look_up(pid_t pid, struct process *out)
{
	AUTO(buf) struct buf text = { 0 };
	const char *name = read_proc(pid, "stat", &text) ? strchr(text.data, '(') : NULL;
	const char *rest = name ? strrchr(name, ')') : NULL;
	if (!rest || strchr("ZX", rest[2]) || proc_stat_field(rest, STAT_FLAGS) & KERNEL_THREAD)
		return false;
	*out = (struct process){ .holder.pid = pid,
				 .parent = (pid_t)proc_stat_field(rest, STAT_PARENT),
				 .start_ticks = proc_stat_field(rest, STAT_START) };
	snprintf(out->holder.name, sizeof(out->holder.name), "%.*s", (int)(rest - name - 1),
		 name + 1);
	return true;
}

/* The number by which a process knows itself. */
static pid_t inner_pid(pid_t pid)
{
	AUTO(buf) struct buf text = { 0 };
	char *line = read_proc(pid, "status", &text) ? strstr(text.data, "\nNSpid:") : NULL;
	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = 0;
	return (pid_t)strtol(strrchr(line, '\t') ?: "", NULL, 10);
}

static bool is_confined(struct process p)
{
	while (look_up(p.parent, &p))
		if (str_eq(p.holder.name, "zuno-init") && inner_pid(p.holder.pid) == 1)
			return true;
	return false;
}

static time_t start_s(const struct process *p)
{
	struct timespec up;
	clock_gettime(CLOCK_BOOTTIME, &up);
	return now_ms() / 1000 - up.tv_sec + (time_t)(p->start_ticks / sysconf(_SC_CLK_TCK));
}

/* What /proc/PID/`link`/`name` leads to. */
static bool look_through(pid_t pid, const char *link, const char *name, struct stat *st)
{
	AUTO(mem) char *path = xformat("/proc/%d/%s%s%s", pid, link, *name ? "/" : "", name);
	return stat(path, st) == 0;
}

/* Whether the process works in the lock's directory, or has the lock open. */
static bool is_at_work(pid_t pid, const struct lock *l)
{
	struct stat st;
	if (look_through(pid, "cwd", "", &st) && file_is_same(&st, &l->directory))
		return true;
	AUTO(mem) char *descriptors = xformat("/proc/%d/fd", pid);
	AUTO(strv) struct strv numbers = { 0 };
	file_list(descriptors, &numbers);
	STRV_EACH (number, &numbers)
		if (look_through(pid, "fd", number, &st) && file_is_same(&st, &l->st))
			return true;
	return false;
}

/* The daemon has no capabilities, so it cannot look into another user's process, nor one of root's
 * that has some. */
static bool is_opaque(pid_t pid)
{
	struct stat st;
	return !look_through(pid, "cwd", "", &st);
}

/* Judges a process that has the lock's pid, but neither works in its directory nor has it open. It
 * is ruled out if it began after the lock was written (the pid was reused), belongs to another
 * user, is only a thread, is Zuno's own, or has a lock of that name where it does work (this is a
 * copy). */
static bool could_have_written(const struct process *p, const struct lock *l)
{
	struct stat own;
	pid_t pid = p->holder.pid;
	return pid != 1 && !l->copied && start_s(p) <= l->written_s + CLOCK_SLACK_S &&
	       proc_read_number(pid, "status", "Uid:") == l->st.st_uid &&
	       proc_read_number(pid, "status", "Tgid:") == (uint64_t)pid &&
	       !str_after(p->holder.name, "zuno") && !str_eq(p->holder.name, "bwrap") &&
	       !look_through(pid, "cwd", path_name(l->path), &own);
}

static bool began_just_before(const struct process *p, const struct lock *l)
{
	return start_s(p) >= l->written_s - PROMPT_S;
}

/* A lock that a command wrote most likely holds a pid of its sandbox, which means nothing here. */
static bool written_during_call(const struct lock *l)
{
	return agent_work_made(host.dirs.data, l->path, true);
}

/* A server in a container has written the number that it has there. */
static void consider(const struct process_facts *facts, void *data)
{
	struct lock *l = data;
	struct process p;
	if (l->found.holder.pid || inner_pid(facts->pid) != l->pid || !look_up(facts->pid, &p) ||
	    is_confined(p))
		return;
	if (is_at_work(facts->pid, l) || (is_opaque(facts->pid) && could_have_written(&p, l) &&
					  began_just_before(&p, l) && !written_during_call(l)))
		l->found = p;
}

static struct process find_holder(struct lock *l)
{
	struct process p;
	if (look_up(l->pid, &p) && inner_pid(l->pid) == l->pid &&
	    (is_at_work(l->pid, l) ||
	     (could_have_written(&p, l) && (began_just_before(&p, l) || !written_during_call(l)))))
		return p;
	proc_each(consider, l);
	return l->found;
}

/* A command may have put anything under this name. */
static int open_lock(const char *path, struct stat *st)
{
	if (lstat(path, st) < 0 || !S_ISREG(st->st_mode))
		return -1;
	return open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* PostgreSQL negates the pid in single-user mode, and adds lines for its directory and its start
 * time. */
static bool read_lock(int fd, struct lock *l)
{
	char text[PATH_MAX + 64] = "", *end;
	AUTO(mem) char *directory = path_parent(l->path);
	long pid = read(fd, text, sizeof(text) - 1) > 0 ? strtol(text, &end, 10) : 0;
	if (!pid || pid < -INT32_MAX || pid > INT32_MAX || stat(directory, &l->directory) < 0)
		return false;
	l->pid = (pid_t)labs(pid);
	l->written_s = l->st.st_mtime;
	const char *third = str_after(end, "\n/") ? strchr(end + 1, '\n') : NULL;
	if (!third)
		return true;
	struct stat st;
	AUTO(mem)
	char *original = xformat("%.*s/%s", (int)(third - end - 1), end + 1, path_name(l->path));
	l->copied = stat(original, &st) == 0 && !file_is_same(&st, &l->st);
	time_t recorded_s = strtoll(third, NULL, 10);
	if (recorded_s > 0 && recorded_s < l->written_s)
		l->written_s = recorded_s;
	return true;
}

struct answer {
	struct stat st; /* zeroed while a change could go unnoticed */
	struct process process;
};

/* Gives what is remembered of a lock, and then remembers `newer` in its place unless that is NULL.
 */
static struct answer exchange_answer(const char *path, const struct answer *newer)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static char *paths[ANSWERS_MAX];
	static struct answer answers[ANSWERS_MAX];
	static size_t oldest;
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&lock);
	size_t at = 0;
	while (at < ANSWERS_MAX && !str_eq(paths[at], path))
		at++;
	if (at == ANSWERS_MAX) {
		at = oldest++ % ANSWERS_MAX;
		free(TAKE(paths[at], xstrdup(path)));
		answers[at] = (struct answer){ 0 };
	}
	return newer ? TAKE(answers[at], *newer) : answers[at];
}

struct lock_holder lock_holder_by_pid(const char *path)
{
	struct answer a = exchange_answer(path, NULL);
	struct process now;
	bool lives = a.process.holder.pid && look_up(a.process.holder.pid, &now) &&
		     now.start_ticks == a.process.start_ticks;
	struct lock l = { .path = path };
	errno = 0;
	AUTO(fd) int fd = open_lock(path, &l.st);
	/* A command must not free the lock by taking away the right to search a directory above it.
	 */
	if (fd < 0)
		return lives && errno == EACCES ? now.holder : (struct lock_holder){ 0 };
	if (file_stamps_equal(&a.st, &l.st) && (lives || !a.process.holder.pid))
		return a.process.holder;
	a.st = file_stamp_is_recent(&l.st) ? (struct stat){ 0 } : l.st;
	a.process = read_lock(fd, &l) ? find_holder(&l) : (struct process){ 0 };
	exchange_answer(path, &a);
	return a.process.holder;
}

struct lock_holder lock_holder_by_kernel(const char *path)
{
	struct stat st;
	struct process p;
	struct flock wish = { .l_type = F_WRLCK };
	AUTO(fd) int fd = open_lock(path, &st);
	bool held = fd >= 0 && fcntl(fd, F_GETLK, &wish) == 0 && wish.l_type != F_UNLCK &&
		    look_up(wish.l_pid, &p) && !is_confined(p);
	return held ? p.holder : (struct lock_holder){ 0 };
}
