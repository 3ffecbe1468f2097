/* The broker's own child processes. */
#include "broker/linux/child.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/proc.h"

#include <assert.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <uv.h>

enum { RUN_SECONDS_MAX = 10, OUTPUT_MAX = 64 << 10, EXIT_NOT_STARTED = 125 };

static LIST_HEAD(, child) children;
static struct rlimit first_file_limit;
/* Held open, so that the helper programs are of this build even after an upgrade. */
static int program = -1;
static char *program_path;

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

/* A child that ends by itself leaves no process behind. One that was killed may, and since the
 * broker is a subreaper those become its children, which are killed in turn. */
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
		proc_each(kill_orphan, NULL);
}

bool child_init(struct err *e)
{
	static uv_signal_t ended;
	program = open("/proc/self/exe", O_PATH | O_CLOEXEC);
	if (program < 0)
		return fail(e, ERR_IO, errno, "cannot open /proc/self/exe; is /proc mounted?");
	program_path = realpath("/proc/self/exe", NULL);
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || getrlimit(RLIMIT_NOFILE, &first_file_limit) < 0)
		return fail(e, ERR_IO, errno, "cannot become a subreaper");
	setrlimit(RLIMIT_NOFILE,
		  &(struct rlimit){ first_file_limit.rlim_max, first_file_limit.rlim_max });
	uv_signal_init(uv_default_loop(), &ended);
	uv_signal_start(&ended, child_on_signal, SIGCHLD);
	uv_unref((uv_handle_t *)&ended);
	return true;
}

const char *child_program_path(void)
{
	return program_path;
}

static void close_all_but(const int *keep, size_t count)
{
	int last = program;
	for (size_t i = 0; i < count; i++)
		last = MAX(last, keep[i]);
	closefrom(last + 1);
	for (int fd = STDERR_FILENO + 1; fd < last; fd++) {
		bool kept = fd == program;
		for (size_t i = 0; i < count; i++)
			kept |= fd == keep[i];
		if (!kept)
			close(fd);
	}
}

pid_t child_fork(struct child *c, const int *keep, size_t keep_count, struct err *e)
{
	static const int handled_by_loop[] = { SIGCHLD, SIGTERM, SIGINT, SIGHUP };
	assert(!c->pid);
	pid_t pid = fork();
	if (pid < 0) {
		err_set(e, ERR_IO, errno, "cannot start a process");
	} else if (pid > 0) {
		c->pid = pid;
		LIST_INSERT_HEAD(&children, c, link);
	} else {
		for (size_t i = 0; i < COUNT(handled_by_loop); i++)
			signal(handled_by_loop[i], SIG_DFL);
		close_all_but(keep, keep_count);
	}
	return pid;
}

/* Leaves the child with fds[i] as descriptor i, and nothing else. Want of room is found before any
 * descriptor is replaced. */
static bool arrange(int *fds, int count)
{
	AUTO(fd) int opened = open("/dev/null", O_RDWR | O_CLOEXEC);
	int null = fcntl(opened, F_DUPFD_CLOEXEC, count);
	drop_fd(&opened);
	for (int i = 0; i < count; i++) {
		if ((fds[i] = fds[i] < 0 ? null : fcntl(fds[i], F_DUPFD_CLOEXEC, count)) < 0) {
			errno = EMFILE;
			return false;
		}
	}
	for (int i = 0; i < count; i++)
		if (dup2(fds[i], i) < 0)
			return false;
	closefrom(count);
	return true;
}

static int open_text(const char *text)
{
	int fd = *text ? memfd_create("text", MFD_CLOEXEC) : -1;
	return pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text) ? fd : -1;
}

void child_exec(const struct child_spec *spec)
{
	assert(spec->launcher || spec->role);
	struct strv argv = { 0 };
	if (spec->launcher) {
		strv_add(&argv, spec->launcher);
		strv_extend(&argv, spec->options);
	}
	if (spec->launcher && spec->role)
		strv_add(&argv, "--");
	if (spec->role) {
		strv_push(&argv, xformat("/proc/self/fd/%d", INIT_PROGRAM_FD));
		strv_add(&argv, spec->role);
	}
	const int first[INIT_FDS] = {
		-1, spec->output, spec->output, spec->channel, spec->control, program
	};
	size_t count = INIT_FDS + spec->texts.count;
	int *fds = memcpy(xresize(NULL, count, sizeof(int)), first, sizeof(first));
	for (size_t i = 0; i < spec->texts.count; i++)
		fds[INIT_FDS + i] = open_text(spec->texts.items[i]);
	bool arranged = setsid() >= 0 && arrange(fds, count);
	if (arranged && setrlimit(RLIMIT_NOFILE, &first_file_limit) == 0)
		execve(argv.items[0], argv.items, (char *const[]){ NULL });
	dprintf(arranged ? STDERR_FILENO : spec->output, "cannot start %s: %m\n", argv.items[0]);
	_exit(EXIT_NOT_STARTED);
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
	if (pid < 0 || TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) != pid)
		return false;
	errno = WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
	return status == 0;
}

bool child_run(struct child_spec spec, struct buf *output)
{
	AUTO(fd) int printed = memfd_create("output", MFD_CLOEXEC);
	pid_t pid = printed < 0 ? -1 : fork();
	if (pid == 0) {
		alarm(RUN_SECONDS_MAX);
		spec.output = printed;
		child_exec(&spec);
	}
	if (pid < 0)
		buf_printf(output, "cannot start %s: %m", spec.launcher);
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
		_exit(work(data) ? 0 : errno ?: EINVAL);
	return succeeds(pid);
}
