/* The broker's own child processes. */
#include "broker/linux/child.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/tree.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <uv.h>

enum { RUN_SECONDS_MAX = 10, OUTPUT_MAX = 64 << 10, EXIT_NOT_STARTED = 125 };

static LIST_HEAD(, child) children;
static struct rlimit first_file_limit;
/* Held open, so that inits are of this build even after an upgrade. */
static int program = -1;

static struct child *find(pid_t pid)
{
	struct child *c;
	LIST_FOREACH (c, &children, link)
		if (c->pid == pid)
			break;
	return c;
}

void child_forget(struct child *c)
{
	if (TAKE(c->pid, 0))
		LIST_REMOVE(c, link);
}

static void kill_orphan(const struct process_facts *p, UNUSED void *data)
{
	if (p->parent == getpid() && !find(p->pid))
		kill(p->pid, SIGKILL);
}

/* An init that ends by itself leaves nobody behind. One that was killed may. */
static void child_on_signal(UNUSED uv_signal_t *handle, UNUSED int number)
{
	bool orphans = false;
	int status;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		struct child *c = find(pid);
		orphans |= WIFSIGNALED(status);
		if (c)
			child_forget(c);
	}
	if (orphans)
		tree_each(kill_orphan, NULL);
}

bool child_init(struct err *e)
{
	static uv_signal_t ended;
	program = open("/proc/self/exe", O_PATH | O_CLOEXEC);
	if (program < 0)
		return fail(e, ERR_IO, errno, "cannot open /proc/self/exe; is /proc mounted?");
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || getrlimit(RLIMIT_NOFILE, &first_file_limit) < 0)
		return fail(e, ERR_IO, errno, "cannot become a subreaper");
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ first_file_limit.rlim_max, first_file_limit.rlim_max });
	uv_signal_init(uv_default_loop(), &ended);
	uv_signal_start(&ended, child_on_signal, SIGCHLD);
	uv_unref((uv_handle_t *)&ended);
	return true;
}

/* Leaves the child with fds[i] as descriptor i, /dev/null up to `total`, and nothing else. Want of
 * room is found before any descriptor is replaced. */
static bool arrange(int *fds, int count, int total)
{
	AUTO(fd) int opened = open("/dev/null", O_RDWR | O_CLOEXEC);
	int null = fcntl(opened, F_DUPFD_CLOEXEC, total);
	drop_fd(&opened);
	for (int i = 0; i < count; i++) {
		int moved = fds[i] < 0 ? null : fcntl(fds[i], F_DUPFD_CLOEXEC, total);
		if (moved < 0) {
			errno = EMFILE;
			return false;
		}
		fds[i] = moved;
	}
	for (int i = 0; i < total; i++)
		if (dup2(i < count ? fds[i] : null, i) < 0)
			return false;
	closefrom(total);
	return true;
}

static _Noreturn void execute(const char *path, char *const *argv, int *fds, int count, int total)
{
	bool arranged = setsid() >= 0 && arrange(fds, count, total);
	if (arranged && setrlimit(RLIMIT_NOFILE, &first_file_limit) == 0)
		execve(path, argv, (char *const[]){ NULL });
	dprintf(arranged ? STDERR_FILENO : fds[STDERR_FILENO], "cannot start %s: %m\n", argv[0]);
	_exit(EXIT_NOT_STARTED);
}

static int open_text(const char *text)
{
	int fd = memfd_create("text", MFD_CLOEXEC);
	return pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text) ? fd : -1;
}

static _Noreturn void become(const struct child_spec *spec)
{
	char self[32];
	snprintf(self, sizeof(self), "/proc/self/fd/%d", INIT_PROGRAM_FD);
	struct strv argv = { 0 };
	if (spec->launcher) {
		strv_add(&argv, spec->launcher);
		strv_extend(&argv, spec->options);
		strv_add(&argv, "--");
	}
	strv_add(&argv, self);
	strv_add(&argv, spec->role);
	if (spec->enter && !spec->enter(spec->data)) {
		dprintf(spec->errors, "cannot join the shared namespaces: %m\n");
		_exit(EXIT_NOT_STARTED);
	}
	const int first[INIT_FDS] = { -1, -1, spec->errors, spec->channel, spec->control, program };
	size_t count = INIT_FDS + spec->blanks;
	int *fds = memcpy(xresize(NULL, count, sizeof(int)), first, sizeof(first));
	for (size_t i = 0; i < spec->blanks; i++)
		fds[INIT_FDS + i] = spec->texts && *spec->texts[i] ? open_text(spec->texts[i]) : -1;
	execute(argv.items[0], argv.items, fds, count, count);
}

static pid_t fork_on_this_core(void)
{
	cpu_set_t all, one = { 0 };
	CPU_SET(sched_getcpu(), &one);
	bool held = sched_getaffinity(0, sizeof(all), &all) == 0 &&
		    sched_setaffinity(0, sizeof(one), &one) == 0;
	pid_t pid = fork();
	if (pid && held)
		sched_setaffinity(0, sizeof(all), &all);
	return pid;
}

bool child_start(struct child *c, const struct child_spec *spec, struct err *e)
{
	pid_t pid = spec->one_core ? fork_on_this_core() : fork();
	if (pid < 0)
		return fail(e, ERR_IO, errno, "cannot start a process");
	if (pid == 0)
		become(spec);
	c->pid = pid;
	LIST_INSERT_HEAD(&children, c, link);
	return true;
}

void child_end(struct child *c)
{
	if (c->pid)
		kill(c->pid, SIGKILL);
	child_forget(c);
}

static bool succeeds(pid_t pid)
{
	int status;
	return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

bool child_run(char *const *argv, struct buf *output)
{
	AUTO(fd) int printed = memfd_create("output", MFD_CLOEXEC);
	pid_t pid = printed < 0 ? -1 : fork();
	if (pid == 0) {
		alarm(RUN_SECONDS_MAX);
		execute(argv[0], argv, (int[]){ -1, printed, printed }, 3, 3);
	}
	if (pid < 0)
		buf_printf(output, "cannot start %s: %m", argv[0]);
	bool succeeded = succeeds(pid);
	struct err ignored;
	lseek(printed, 0, SEEK_SET);
	file_read_fd(printed, OUTPUT_MAX, output, &ignored);
	return succeeded;
}

bool child_call(bool (*work)(const void *data), const void *data)
{
	pid_t pid = fork();
	if (pid == 0)
		_exit(!work(data));
	return succeeds(pid);
}
