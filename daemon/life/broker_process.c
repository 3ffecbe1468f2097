/* Getting a broker, and seeing it go. */
#include "daemon/life/broker_process.h"

#include "common/apart.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/unix_socket.h"
#include "proto/broker.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { PATIENCE_SECONDS = 5 };

static pid_t pid;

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
	int error = spawn_apart(argv.items, env.items, fds, COUNT(fds), &pid);
	return !error || fail(e, ERR_IO, error, "cannot start %s", argv.items[0]);
}

int broker_process_start(const struct options *o, struct err *e)
{
	if (o->broker_socket)
		return unix_connect(o->broker_socket, e);
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
		err_set(e, ERR_IO, errno, "cannot make a socket for zuno-broker");
		return -1;
	}
	AUTO(fd) int ours = ends[0];
	AUTO(fd) int theirs = ends[1];
	return spawn(o, theirs, e) ? TAKE(ours, -1) : -1;
}

pid_t broker_process_id(void)
{
	return pid;
}

static void on_alarm(UNUSED int signal)
{
	kill(pid, SIGKILL);
}

void broker_process_wait(void)
{
	if (!pid)
		return;
	signal(SIGALRM, on_alarm);
	alarm(PATIENCE_SECONDS);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	alarm(0);
}
