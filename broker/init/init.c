/* The init: the first process of a sandbox, which supervises its one command. */
#include "broker/init/init.h"

#include "broker/base/landlock.h"
#include "broker/base/mount_table.h"
#include "broker/base/pair.h"
#include "broker/init/command.h"
#include "broker/init/connect.h"
#include "broker/init/limits.h"
#include "broker/init/view.h"
#include "common/privilege.h"
#include "common/proc.h"
#include "proto/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <uv.h>

enum {
	EXIT_NO_INIT = 125,
	/* Long enough for make or Git to remove a half-written file or a lock. */
	TERMINATE_MS = 100,
	/* Taking the namespaces down is heavy work, which would hold up the outcome on its way. */
	LINGER_MS = 1,
};

enum source {
	FROM_CHILDREN,
	FROM_BROKER,
	FROM_MOUNTS,
	FROM_FILTER,
	SOURCE_COUNT,
};

struct init {
	struct setup setup;
	pid_t command;
	struct limits limits;
	uint64_t next_look_ms; /* 0 while there is nothing to watch */
	struct pollfd sources[SOURCE_COUNT];
};

static _Noreturn void finish(struct init *s, enum outcome_kind kind, uint32_t code, char *reason)
{
	if (s->command)
		kill(-s->command, SIGKILL);
	proc_end_descendants();
	struct err e;
	if (kind == OUTCOME_EXITED && !limits_hold_stored(&s->limits, &e))
		command_report(&(struct outcome){ OUTCOME_STOPPED, 0, e.msg });
	else
		command_report(&(struct outcome){ kind, code, reason });
	poll(NULL, 0, LINGER_MS);
	_exit(EXIT_SUCCESS);
}

static void on_children(struct init *s)
{
	struct signalfd_siginfo notice;
	int status;
	if (read(s->sources[FROM_CHILDREN].fd, &notice, sizeof(notice)) < 0)
		return;
	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
		if (pid != s->command)
			continue;
		s->command = 0;
		if (WIFEXITED(status))
			finish(s, OUTCOME_EXITED, WEXITSTATUS(status), NULL);
		finish(s, OUTCOME_SIGNALED, WTERMSIG(status), NULL);
	}
}

static void on_broker(struct init *s)
{
	uint8_t number = INIT_KILL;
	bool heard = read(INIT_CONTROL_FD, &number, 1) == 1;
	if (number != INIT_KILL) {
		kill(-s->command, number);
		return;
	}
	if (heard && kill(-s->command, SIGTERM) == 0)
		poll(&s->sources[FROM_CHILDREN], 1, TERMINATE_MS);
	finish(s, OUTCOME_KILLED, 0, NULL);
}

static void on_mounts(struct init *s)
{
	struct err e;
	if (!view_is_intact(&s->setup.plan, &e))
		finish(s, OUTCOME_STOPPED, 0, e.msg);
}

static void on_filter(struct init *s)
{
	struct pollfd *source = &s->sources[FROM_FILTER];
	if (source->revents & POLLIN)
		connect_serve(source->fd, s->setup.network == NETWORK_HOST);
	else
		source->fd = -1; /* not closed: a thread may be about to answer on it */
}

static uint64_t clock_ms(void)
{
	return uv_hrtime() / 1000000;
}

static void look_later(struct init *s)
{
	s->next_look_ms = clock_ms() + limits_period_ms(&s->limits);
}

/* Looks the sandbox over if that is due, and returns how long poll may sleep. The mounts are part
 * of it, since no event tells that the host has moved a guarded directory aside. */
static int look(struct init *s)
{
	struct err e;
	uint64_t now = clock_ms();
	if (!s->next_look_ms)
		return -1;
	if (now < s->next_look_ms)
		return s->next_look_ms - now;
	on_mounts(s);
	if (!limits_hold(&s->limits, &e))
		finish(s, OUTCOME_STOPPED, 0, e.msg);
	look_later(s);
	return limits_period_ms(&s->limits);
}

static _Noreturn void supervise(struct init *s)
{
	static void (*const handlers[SOURCE_COUNT])(struct init *) = {
		[FROM_CHILDREN] = on_children,
		[FROM_BROKER] = on_broker,
		[FROM_MOUNTS] = on_mounts,
		[FROM_FILTER] = on_filter,
	};
	for (;;) {
		if (poll(s->sources, SOURCE_COUNT, look(s)) < 0)
			continue;
		for (size_t i = 0; i < SOURCE_COUNT; i++)
			if (s->sources[i].revents)
				handlers[i](s);
	}
}

static bool read_setup(struct setup *out, struct err *e)
{
	AUTO(buf) struct buf storage = { 0 };
	struct frame f;
	if (!frame_receive(INIT_CHANNEL_FD, &f, &storage) || f.type != INIT_SETUP ||
	    !setup_decode(f.data, f.size, out))
		return fail(e, ERR_INVALID, 0, "the init got no instructions from a broker");
	return true;
}

/* Every signal is blocked, so that a native command cannot end its supervisor by accident. */
static bool listen_to_all(struct init *s, struct err *e)
{
	sigset_t all, children;
	sigfillset(&all);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		s->sources[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	s->sources[FROM_BROKER].fd = INIT_CONTROL_FD;
	if ((s->sources[FROM_CHILDREN].fd = signalfd(-1, &children, SFD_CLOEXEC)) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail(e, ERR_IO, errno, "cannot supervise processes");
	return true;
}

static bool confine(struct init *s, struct err *e)
{
	if (getpid() != 1)
		return fail(e, ERR_SANDBOX, 0, "the init is not in a PID namespace of its own");
	s->sources[FROM_MOUNTS] = (struct pollfd){ .fd = mounts_open(), .events = POLLPRI };
	if (s->sources[FROM_MOUNTS].fd < 0)
		return fail(e, ERR_IO, errno, "cannot watch the sandbox's mounts");
	limits_init(&s->limits, &s->setup);
	return view_verify(&s->setup.plan, e) && privilege_drop(e) &&
	       landlock_restrict(&s->setup.plan, e);
}

/* The command's process is made and filtered now, and then waits for its arguments. This returns
 * once it has executed or ended, so that a spare never wakes up to look at its limits. */
static bool start_command(struct init *s, struct err *e)
{
	AUTO(pair) struct pair p = PAIR_NONE;
	if (!pair_open(&p, e))
		return false;
	if ((s->command = fork()) < 0)
		return fail(e, ERR_IO, errno, "cannot start the command's process");
	if (s->command == 0)
		command_main(&s->setup, p.theirs, s->sources[FROM_MOUNTS].fd);
	drop_fd(&p.theirs);
	struct pollfd hang_ups[] = { { .fd = p.ours }, { .fd = INIT_CONTROL_FD } };
	while (poll(hang_ups, COUNT(hang_ups), -1) < 0) {
	}
	if (!hang_ups[0].revents) {
		kill(s->command, SIGKILL);
		waitpid(s->command, NULL, 0);
		finish(s, OUTCOME_KILLED, 0, NULL);
	}
	AUTO(buf) struct buf storage = { 0 };
	struct frame filtered;
	if (!frame_receive(p.ours, &filtered, &storage))
		return fail(e, ERR_IO, 0, "the command's process could not be set up");
	if (filtered.fd_count)
		s->sources[FROM_FILTER].fd = filtered.fds[0];
	if (s->setup.confined)
		look_later(s);
	return true;
}

static bool take_descriptors(struct err *e)
{
	closefrom(INIT_PROGRAM_FD);
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || fcntl(INIT_CHANNEL_FD, F_SETFD, FD_CLOEXEC) < 0 ||
	    fcntl(INIT_CONTROL_FD, F_SETFD, FD_CLOEXEC) < 0)
		return fail(e, ERR_INVALID, errno, "only a broker starts an init");
	return true;
}

void init_main(void)
{
	struct init s = { 0 };
	struct err e;
	prctl(PR_SET_NAME, "zuno-init");
	if (take_descriptors(&e) && read_setup(&s.setup, &e) && listen_to_all(&s, &e) &&
	    (!s.setup.confined || confine(&s, &e)) && start_command(&s, &e))
		supervise(&s);
	dprintf(STDERR_FILENO, "%s\n", e.msg);
	_exit(EXIT_NO_INIT);
}
