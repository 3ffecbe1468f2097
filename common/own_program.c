/* Starting one of Zuno's own programs with nothing of its parent's. */
#include "common/own_program.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/param.h>

/* Gives the child `fds` as 0, 1, 2 and so on. Each is first copied to a number above them all, so
 * that none is overwritten before it has been copied. */
static void arrange(posix_spawn_file_actions_t *actions, const int *fds, int count)
{
	int spare = count;
	for (int i = 0; i < count; i++)
		spare = MAX(spare, fds[i] + 1);
	for (int i = 0; i < count; i++)
		posix_spawn_file_actions_adddup2(actions, fds[i], spare + i);
	for (int i = 0; i < count; i++)
		posix_spawn_file_actions_adddup2(actions, spare + i, i);
	posix_spawn_file_actions_addclosefrom_np(actions, count);
}

int spawn_apart(char *const *argv, char *const *env, const int *fds, int fd_count, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	posix_spawn_file_actions_init(&actions);
	arrange(&actions, fds, fd_count);
	posix_spawn_file_actions_addchdir_np(&actions, "/");

	sigset_t all, none;
	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_t attributes;
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
						      POSIX_SPAWN_SETSIGMASK);

	int error = posix_spawn(pid, argv[0], &actions, &attributes, argv, env);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

bool fill_standard_fds(int flags)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", flags) != fd)
			return false;
	return true;
}
