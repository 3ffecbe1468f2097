/* The stage: the process that supervises one command. */
#include "broker/stage/stage.h"

#include "broker/landlock.h"
#include "broker/mounts.h"
#include "broker/privilege.h"
#include "broker/stage/command.h"
#include "broker/stage/view.h"
#include "broker/tree.h"
#include "proto/channel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	EXIT_NO_STAGE = 125,
	/* Long enough for make or Git to remove a half-written file or a lock. */
	TERMINATE_MS = 100,
};

enum source { FROM_CHILDREN, FROM_BROKER, FROM_MOUNTS, SOURCE_COUNT };

struct stage {
	struct setup setup;
	pid_t command;
	struct pollfd sources[SOURCE_COUNT];
};

static _Noreturn void finish(struct stage *s, enum outcome_kind kind, uint32_t code, char *reason)
{
	if (s->command)
		kill(-s->command, SIGKILL);
	tree_end();
	command_report(&(struct outcome){ kind, code, reason });
	_exit(EXIT_SUCCESS);
}

static void on_children(struct stage *s)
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

static void on_broker(struct stage *s)
{
	uint8_t number = STAGE_KILL;
	bool heard = read(STAGE_CONTROL_FD, &number, 1) == 1;
	if (number != STAGE_KILL) {
		kill(-s->command, number);
		return;
	}
	if (heard && kill(-s->command, SIGTERM) == 0)
		poll(&s->sources[FROM_CHILDREN], 1, TERMINATE_MS);
	finish(s, OUTCOME_KILLED, 0, NULL);
}

static void on_mounts(struct stage *s)
{
	struct err e;
	if (!view_is_intact(&s->setup.plan, &e))
		finish(s, OUTCOME_STOPPED, 0, e.msg);
}

static _Noreturn void supervise(struct stage *s)
{
	static void (*const handlers[SOURCE_COUNT])(struct stage *) = {
		[FROM_CHILDREN] = on_children,
		[FROM_BROKER] = on_broker,
		[FROM_MOUNTS] = on_mounts,
	};
	for (;;) {
		if (poll(s->sources, SOURCE_COUNT, -1) < 0)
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
	if (!frame_receive(STAGE_CHANNEL_FD, &f, &storage) || f.type != STAGE_SETUP ||
	    !setup_decode(f.data, f.size, out))
		return fail(e, ERR_INVALID, 0, "the stage got no instructions from a broker");
	return true;
}

/* Every signal is blocked, so that a native command cannot end its supervisor by accident. */
static bool listen_to_all(struct stage *s, struct err *e)
{
	sigset_t all, children;
	sigfillset(&all);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_SETMASK, &all, NULL);
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		s->sources[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	s->sources[FROM_BROKER].fd = STAGE_CONTROL_FD;
	if ((s->sources[FROM_CHILDREN].fd = signalfd(-1, &children, SFD_CLOEXEC)) < 0 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		return fail(e, ERR_IO, errno, "cannot supervise processes");
	return true;
}

static bool confine(struct stage *s, struct err *e)
{
	if (getpid() != 1)
		return fail(e, ERR_SANDBOX, 0, "the stage is not in a PID namespace of its own");
	s->sources[FROM_MOUNTS] = (struct pollfd){ .fd = mounts_open(), .events = POLLPRI };
	if (s->sources[FROM_MOUNTS].fd < 0)
		return fail(e, ERR_IO, errno, "cannot watch the sandbox's mounts");
	return view_verify(&s->setup.plan, e) && privilege_drop(e) &&
	       landlock_restrict(&s->setup.plan, e);
}

/* The command's process is forked and filtered now, and then waits for its arguments. */
static bool fork_command(struct stage *s, struct err *e)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 ||
	    (s->command = fork()) < 0)
		return fail(e, ERR_IO, errno, "cannot start the command's process");
	if (s->command == 0)
		command_main(&s->setup, ends[1], 0);
	close(ends[1]);
	AUTO(fd) int from_command = ends[0];
	AUTO(buf) struct buf storage = { 0 };
	struct frame ready;
	if (!frame_receive(from_command, &ready, &storage))
		return fail(e, ERR_IO, 0, "the command's process could not be set up");
	return true;
}

static bool get_ready(struct stage *s, struct err *e)
{
	closefrom(STAGE_PROGRAM_FD);
	if (prctl(PR_SET_DUMPABLE, 0) < 0 || fcntl(STAGE_CHANNEL_FD, F_SETFD, FD_CLOEXEC) < 0 ||
	    fcntl(STAGE_CONTROL_FD, F_SETFD, FD_CLOEXEC) < 0)
		return fail(e, ERR_INVALID, errno, "only a broker starts a stage");
	prctl(PR_SET_NAME, "zuno-stage");
	if (!read_setup(&s->setup, e) || !listen_to_all(s, e) ||
	    (s->setup.confined && !confine(s, e)) || !fork_command(s, e))
		return false;
	return frame_send(STAGE_CHANNEL_FD, &(struct frame){ .type = STAGE_READY }) ||
	       fail(e, ERR_IO, errno, "the broker has gone");
}

void stage_main(void)
{
	struct stage s = { 0 };
	struct err e;
	if (get_ready(&s, &e))
		supervise(&s);
	dprintf(STDERR_FILENO, "%s\n", e.msg);
	_exit(EXIT_NO_STAGE);
}
