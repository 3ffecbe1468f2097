/* Getting a broker, and seeing it go. */
#include "daemon/life/broker_process.h"

#include "common/log.h"
#include "common/own_program.h"
#include "common/path.h"
#include "common/proc.h"
#include "common/unix_socket.h"
#include "proto/broker.h"
#include "proto/channel.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <uv.h>

enum { PATIENCE_SECONDS = 5, LOSSES_MAX = 10, LOSS_WINDOW_MS = 5000, KEEPER_FD = 3 };

static pid_t broker;
static pid_t child; /* the broker, while it is this process's to wait for */
static struct {
	pid_t pid;
	struct channel *channel;
} keeper;
static bool adopts;

/* If bubblewrap is killed with the broker at the wrong moment, it leaves a child that waits for
 * ever. We become the subreaper, so that we can end such orphans. That is not done if this process
 * is PID 1 or has children already, since it could not tell those from ours. */
static void adopt_orphans(void)
{
	adopts = getpid() != 1 &&
		 waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) < 0 &&
		 prctl(PR_SET_CHILD_SUBREAPER, 1) == 0;
}

static bool spawn(const struct options *o, int end, struct err *e)
{
	AUTO(strv) struct strv argv = { 0 };
	char *program = path_sibling("zuno-broker");
	if (!program)
		return fail(e, ERR_IO, 0, "cannot find zuno-broker, because /proc is not mounted");
	strv_push(&argv, program);
	strv_extend(&argv, o->broker_args.items);
	AUTO(strv) struct strv env = { 0 };
	env_set(&env, "PATH", SYSTEM_PATH);
	env_set(&env, "JOURNAL_STREAM", getenv("JOURNAL_STREAM"));
	AUTO(fd) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int fds[] = { null, null, STDERR_FILENO, [BROKER_FD] = end };
	int error = spawn_apart(argv.items, env.items, fds, COUNT(fds), &child);
	return !error || fail(e, ERR_IO, error, "cannot start %s", argv.items[0]);
}

static pid_t awaited;

static void on_alarm(UNUSED int signal)
{
	kill(awaited, SIGKILL);
}

static void reap(pid_t pid, unsigned patience_seconds)
{
	if (!(awaited = pid))
		return;
	signal(SIGALRM, on_alarm);
	if (!patience_seconds)
		kill(pid, SIGKILL);
	alarm(patience_seconds);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	alarm(0);
}

static void reap_broker(unsigned patience_seconds)
{
	reap(TAKE(child, 0), patience_seconds);
	if (adopts)
		proc_end_descendants_except(keeper.pid);
}

/* The keeper is forked before the daemon forbids itself new processes, and does nothing but start a
 * broker for each socket that it is sent. The broker's arguments were fixed at the fork, so a
 * compromised daemon can get only another broker with the same ceiling. */
static _Noreturn void keep(const struct options *o, int fd)
{
	prctl(PR_SET_NAME, "zuno-keeper");
	setsid();
	dup2(fd, KEEPER_FD);
	closefrom(KEEPER_FD + 1);
	child = 0;
	adopt_orphans();
	struct buf storage = { 0 };
	for (struct frame f; frame_receive(KEEPER_FD, &f, &storage) && f.fd_count == 1;) {
		struct err e;
		reap_broker(0);
		if (spawn(o, f.fds[0], &e))
			frame_send(KEEPER_FD, &(struct frame){ .id = child });
		else
			log_line(LOG_ERR, "%s", e.msg);
		frame_close_fds(&f);
	}
	reap_broker(PATIENCE_SECONDS);
	_exit(0);
}

static void keeper_on_frame(UNUSED void *data, struct frame *f)
{
	broker = (pid_t)f->id;
}

static void keeper_on_end(UNUSED void *data, UNUSED const char *problem)
{
	channel_close(TAKE(keeper.channel, NULL));
}

static bool make_pair(int *ours, int *theirs, struct err *e)
{
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
		return fail(e, ERR_IO, errno, "cannot make a socket for zuno-broker");
	*ours = ends[0];
	*theirs = ends[1];
	return true;
}

static bool start_keeper(const struct options *o, struct err *e)
{
	static const struct channel_ops ops = { .on_frame = keeper_on_frame,
						.on_end = keeper_on_end };
	AUTO(fd) int ours = -1, theirs = -1;
	if (!make_pair(&ours, &theirs, e))
		return false;
	pid_t pid = fork();
	if (pid < 0)
		return fail(e, ERR_IO, errno, "cannot start the keeper of zuno-broker");
	if (pid == 0)
		keep(o, theirs);
	keeper.pid = pid;
	keeper.channel = channel_start(TAKE(ours, -1), &ops, NULL);
	return true;
}

int broker_process_start(const struct options *o, struct err *e)
{
	if (o->broker_socket)
		return unix_connect(o->broker_socket, e);
	adopt_orphans();
	AUTO(fd) int ours = -1, theirs = -1;
	if (!make_pair(&ours, &theirs, e) || !spawn(o, theirs, e) ||
	    (o->serve && !start_keeper(o, e)))
		return -1;
	broker = child;
	return TAKE(ours, -1);
}

static bool dies_too_often(void)
{
	static uint64_t window_ends;
	static unsigned losses;
	uint64_t now = uv_now(uv_default_loop());
	if (now >= window_ends) {
		window_ends = now + LOSS_WINDOW_MS;
		losses = 0;
	}
	return ++losses > LOSSES_MAX;
}

int broker_process_replace(void)
{
	int ours;
	struct frame f = { .fd_count = 1 };
	struct err ignored;
	if (!keeper.channel || dies_too_often() || !make_pair(&ours, &f.fds[0], &ignored))
		return -1;
	reap_broker(0);
	broker = 0;
	channel_send(keeper.channel, &f);
	return ours;
}

pid_t broker_process_id(void)
{
	return broker;
}

void broker_process_wait(void)
{
	if (keeper.channel)
		channel_close(TAKE(keeper.channel, NULL));
	reap_broker(PATIENCE_SECONDS);
	reap(keeper.pid, PATIENCE_SECONDS + 1);
}
