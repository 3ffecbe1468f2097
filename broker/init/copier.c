/* The one process of a template. It sees no command, and no command can see it. */
#include "broker/init/copier.h"

#include "broker/init/init.h"
#include "broker/init/renew.h"
#include "proto/channel.h"

#include <signal.h>
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

/* Ignoring the signal would reap too, but would drop the commands' CPU time from every account. */
static void reap(UNUSED int number)
{
	int cause = errno;
	while (waitpid(-1, NULL, WNOHANG) > 0) {
	}
	errno = cause;
}

/* The descriptors came while all of these numbers were in use, so none is overwritten early. */
static bool take_descriptors(const struct frame *f, struct err *e)
{
	static const int numbers[] = { STDERR_FILENO, INIT_CHANNEL_FD, INIT_CONTROL_FD };
	for (size_t i = 0; i < COUNT(numbers); i++)
		if (dup2(f->fds[i], numbers[i]) < 0)
			return fail(e, ERR_IO, errno, "cannot take an init's descriptors");
	return init_enter("zuno-init", e);
}

static bool report_birth(struct err *e)
{
	AUTO(fd) int self = pidfd_open(getpid(), 0);
	struct frame born = { .type = INIT_BORN, .fds = { self }, .fd_count = 1 };
	return (self >= 0 && frame_send(INIT_CHANNEL_FD, &born)) ||
	       fail(e, ERR_IO, errno, "cannot report to the broker");
}

static void copy(struct setup *s, const struct frame *f)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();
	struct err e;
	pid_t pid = renew_fork(s);
	if (pid < 0)
		dprintf(f->fds[0], "cannot make namespaces: %m\n");
	if (pid != 0)
		return;
	if (take_descriptors(f, &e) && renew_sandbox(s, uid, gid, &e) && report_birth(&e))
		init_run(s);
	init_abort(&e);
}

void copier_main(void)
{
	struct setup s;
	struct err e;
	if (!init_enter("zuno-template", &e) || !init_read_setup(&s, &e))
		init_abort(&e);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = reap, .sa_flags = SA_RESTART }, NULL);
	struct buf storage = { 0 };
	for (struct frame f;
	     frame_receive(INIT_CHANNEL_FD, &f, &storage) && f.type == INIT_COPY && f.fd_count == 3;
	     frame_close_fds(&f))
		copy(&s, &f);
	_exit(EXIT_SUCCESS);
}
