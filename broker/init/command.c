/* The process that becomes the command. */
#include "broker/init/command.h"

#include "broker/init/gateway.h"
#include "broker/init/limits.h"
#include "broker/init/streams.h"
#include "broker/init/view.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/rlimits.h"
#include "proto/channel.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { EXIT_NO_COMMAND = 125 };

void command_report(const struct outcome *o)
{
	AUTO(buf) struct buf payload = { 0 };
	outcome_encode(o, &payload);
	frame_send(INIT_CHANNEL_FD, &(struct frame){ .type = BROKER_EXITED,
						     .data = payload.data,
						     .size = payload.size });
}

static _Noreturn void give_up(enum outcome_kind kind, struct err *e)
{
	command_report(&(struct outcome){ .kind = kind, .reason = e->msg });
	_exit(EXIT_NO_COMMAND);
}

/* Returns the listener if the init supervises connections, otherwise 0, or -1 on failure. */
static int install_filter(const struct setup *s)
{
	struct sock_fprog program = { s->filter.size / sizeof(struct sock_filter),
				      (struct sock_filter *)s->filter.data };
	if (s->isolation != SOCKETS_SUPERVISED)
		return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program);
	/* From Linux 5.19 on, a signal need not interrupt a call that the init is carrying out. */
	unsigned flags = SECCOMP_FILTER_FLAG_NEW_LISTENER;
	int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
			       flags | SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, &program);
	if (listener < 0 && errno == EINVAL)
		listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
	return listener;
}

static void reset_signals(void)
{
	sigset_t none;
	for (int number = 1; number < NSIG; number++)
		signal(number, SIG_DFL);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
}

static bool restrict_self(const struct setup *s, int init, struct err *e)
{
	struct frame ready = { .type = INIT_READY };
	reset_signals();
	if (setsid() < 0)
		return fail(e, ERR_IO, errno, "cannot start a session");
	if (s->confined) {
		limits_impose(s);
		if ((ready.fds[0] = install_filter(s)) < 0)
			return fail(e, ERR_IO, errno, "cannot install the seccomp filter");
		ready.fd_count = s->isolation == SOCKETS_SUPERVISED;
	}
	bool sent = frame_send(init, &ready);
	frame_close_fds(&ready);
	return sent || fail(e, ERR_IO, errno, "the sandbox's first process has gone");
}

/* execvp also says EACCES when all that it met was a directory that it could not search. */
static bool is_on_path(const char *name)
{
	AUTO(mem) char *directories = xstrdup(getenv("PATH") ?: "/bin:/usr/bin");
	for (char *rest = directories, *directory; (directory = strsep(&rest, ":"));) {
		AUTO(mem) char *path = path_join(directory, name);
		if (access(path, F_OK) == 0)
			return true;
	}
	return false;
}

static _Noreturn void execute(struct prepared_command *c)
{
	const char *name = c->argv.items[0];
	struct err e;
	environ = c->env.items ?: (char *[]){ NULL };
	umask(c->umask);
	/* This is the last step, since a low limit on descriptors or memory could stop the others.
	 * It raises no hard limit, so those that limits_impose has set stay. */
	struct rlimits limits;
	if (!rlimits_parse(c->limits, &limits, &e))
		give_up(OUTCOME_NOT_RUN, &e);
	rlimits_adopt(&limits);
	execvp(name, c->argv.items);
	int cause = errno;
	if (cause == ENOENT &&
	    (strchr(name, '/') ? access(name, F_OK) == 0 : *name && is_on_path(name))) {
		err_set(&e, ERR_NOT_FOUND, 0,
			"%s: its interpreter was not found; check its `#!` line, and its line endings",
			name);
		give_up(OUTCOME_NOT_FOUND, &e);
	}
	if (cause == ENOENT || cause == ENOTDIR ||
	    (cause == EACCES && !strchr(name, '/') && !is_on_path(name))) {
		err_set(&e, ERR_NOT_FOUND, 0, "%s: command not found", name);
		give_up(OUTCOME_NOT_FOUND, &e);
	}
	err_set(&e, ERR_IO, cause, "cannot execute %s", name);
	give_up(OUTCOME_NOT_EXECUTABLE, &e);
}

/* The broker gets the proxy's listener, if there is one. */
static bool announce(int gateway, struct err *e)
{
	struct frame ready = { .type = INIT_READY, .fds = { gateway }, .fd_count = gateway >= 0 };
	bool sent = frame_send(INIT_CHANNEL_FD, &ready);
	frame_close_fds(&ready);
	return sent || fail(e, ERR_IO, errno, "the broker has gone");
}

/* Until the command is executed, this process watches the mounts, and the init does not. So a guard
 * that was lost while the sandbox waited as a spare is always noticed before the command runs. */
static void await_command(const struct setup *s, int mounts)
{
	struct pollfd sources[] = { { .fd = INIT_CHANNEL_FD, .events = POLLIN },
				    { .fd = mounts, .events = POLLPRI } };
	struct err e;
	while (!sources[0].revents)
		if (poll(sources, COUNT(sources), -1) > 0 && sources[1].revents &&
		    !view_is_intact(&s->plan, &e))
			give_up(OUTCOME_STOPPED, &e);
}

void command_main(const struct setup *s, int init, int mounts)
{
	struct prepared_command c;
	struct buf storage = { 0 };
	struct frame f;
	struct err e;
	uint16_t proxy_port = 0;
	int gateway = s->proxy ? gateway_open(&proxy_port, &e) : -1;
	if ((s->proxy && gateway < 0) || !restrict_self(s, init, &e) || !announce(gateway, &e)) {
		dprintf(STDERR_FILENO, "%s\n", e.msg);
		_exit(EXIT_NO_COMMAND);
	}
	await_command(s, mounts);
	if (!frame_receive(INIT_CHANNEL_FD, &f, &storage))
		_exit(EXIT_NO_COMMAND);
	if (!command_decode(f.data, f.size, &c, &e))
		give_up(OUTCOME_NOT_RUN, &e);
	if (chdir(c.directory) < 0) {
		err_set(&e, ERR_IO, errno, "cannot enter %s%s", c.directory,
			s->confined ? " in the sandbox" : "");
		give_up(OUTCOME_NOT_RUN, &e);
	}
	if (s->proxy)
		gateway_announce(&c, proxy_port);
	if (!streams_connect(&c, &e))
		give_up(OUTCOME_NOT_RUN, &e);
	execute(&c);
}
