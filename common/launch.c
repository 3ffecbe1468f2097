/* Reaching the daemon of a data directory, and starting it on demand. */
#include "common/launch.h"

#include "common/file.h"
#include "common/lock.h"
#include "common/mem.h"
#include "common/own_program.h"
#include "common/path.h"
#include "common/text.h"
#include "common/unix_socket.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { REPORT_MAX = 4096 };

char *launch_runtime_socket(const struct dirs *d)
{
	AUTO(mem) char *data = file_real_path(d->data);
	return xformat("%s/%012" PRIx64 ".sock", d->runtime,
		       text_hash(0, data, strlen(data)) & 0xffffffffffff);
}

static int try_sockets(const struct dirs *d, struct err *e)
{
	AUTO(mem) char *recorded = lock_read_socket(d->data);
	int fd = recorded ? unix_connect(recorded, e) : -1;
	if (fd >= 0 || (recorded && e->kind == ERR_DENIED))
		return fd;
	AUTO(mem) char *fixed = path_join(d->data, DAEMON_SOCKET);
	if ((fd = unix_connect(fixed, e)) >= 0 || recorded || e->kind != ERR_NOT_FOUND)
		return fd;
	/* The data directory may have been removed under a daemon, which still has the sessions. */
	AUTO(mem) char *usual = launch_runtime_socket(d);
	return unix_connect(usual, &(struct err){ 0 });
}

/* When there is no daemon, *turn is the lock file, if that exists or is to be created. */
static int find(const struct dirs *d, bool create, int *turn, struct err *e)
{
	int fd = try_sockets(d, e);
	if (fd >= 0 || e->kind == ERR_DENIED)
		return fd;
	/* A daemon may begin to leave, or die, between our attempt and our look at its lock. */
	for (int attempt = 0; attempt < 100; attempt++) {
		AUTO(fd) int lock = lock_take_turn(d->data, create, e);
		if (lock < 0)
			return -1;
		bool served = lock_is_served(lock);
		if ((fd = try_sockets(d, e)) >= 0 || e->kind != ERR_NOT_FOUND)
			return fd;
		if (!served) {
			*turn = TAKE(lock, -1);
			return -1;
		}
		usleep(attempt * 200);
	}
	err_set(e, ERR_CONFLICT, 0,
		"a zunod owns %s, but cannot be reached from here; end it, or set XDG_DATA_HOME to "
		"another directory",
		d->data);
	return -1;
}

int launch_find(const struct dirs *d, struct err *e)
{
	AUTO(fd) int turn = -1;
	return find(d, false, &turn, e);
}

bool launch_wait_gone(const struct dirs *d, struct err *e)
{
	AUTO(fd) int turn = lock_take_turn(d->data, false, e);
	return turn >= 0 || e->kind == ERR_NOT_FOUND;
}

static void scrub(const struct strv *env, struct strv *out)
{
	static const char *const kept[] = { "HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME",
					    "XDG_RUNTIME_DIR", "ZUNO_IDLE_SECONDS" };
	for (size_t i = 0; i < COUNT(kept); i++)
		env_set(out, kept[i], env_get(env, kept[i]));
	env_set(out, "PATH", SYSTEM_PATH);
	env_set(out, "LANG", "C.UTF-8");
}

static bool await_report(int fd, const char *log_path, struct err *e)
{
	AUTO(buf) struct buf report = { 0 };
	if (!file_read_fd(fd, REPORT_MAX, &report, e))
		return fail_in(e, "cannot start zunod");
	if (!report.size)
		return fail(e, ERR_IO, 0, "zunod ended as it started; see %s", log_path);
	return str_eq(report.data, LAUNCH_READY) ||
	       fail(e, ERR_IO, 0, "cannot start zunod: %s", report.data);
}

static bool start(const struct dirs *d, const struct strv *env, int turn, struct err *e)
{
	AUTO(mem) char *program = path_sibling("zunod");
	if (!program)
		return fail(e, ERR_IO, 0, "cannot find zunod, because /proc is not mounted");
	AUTO(mem) char *log_path = path_join(d->data, DAEMON_LOG);
	AUTO(fd) int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
	if (log < 0)
		return fail(e, ERR_IO, errno, "cannot open %s", log_path);
	AUTO(fd) int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int ends[2];
	if (null < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return fail(e, ERR_IO, errno, "cannot start %s", program);
	AUTO(fd) int reader = ends[0];
	AUTO(fd) int writer = ends[1];
	AUTO(strv) struct strv scrubbed = { 0 };
	scrub(env, &scrubbed);

	/* Through a child that exits at once, so that the daemon is no descendant of ours. */
	pid_t child = fork();
	if (child == 0) {
		int fds[] = { null, null,
			      log, [LAUNCH_REPORT_FD] = writer, [LAUNCH_LOCK_FD] = turn };
		umask(022);
		_exit(spawn_apart((char *[]){ program, "--on-demand", NULL }, scrubbed.items, fds,
				  COUNT(fds), NULL));
	}
	if (child < 0)
		return fail(e, ERR_IO, errno, "cannot start %s", program);
	drop_fd(&writer);
	int status = 0;
	TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	if (WIFEXITED(status) && WEXITSTATUS(status))
		return fail(e, ERR_IO, WEXITSTATUS(status), "cannot start %s", program);
	return await_report(reader, log_path, e);
}

int launch_connect(const struct strv *env, struct err *e)
{
	AUTO(dirs) struct dirs d = { 0 };
	dirs_init(&d, env);
	/* Another client may stop or replace the new daemon before we reach it. */
	for (int starts = 0;; starts++) {
		AUTO(fd) int turn = -1;
		int fd = find(&d, true, &turn, e);
		if (turn < 0 || starts == 5 || !start(&d, env, turn, e))
			return fd;
	}
}

static uint64_t hash_program(uint64_t hash, const char *name)
{
	AUTO(mem) char *path = path_sibling(name);
	struct stat st;
	if (!path || stat(path, &st) < 0)
		return hash;
	int64_t facts[] = { st.st_ino, st.st_size, st.st_mtim.tv_sec, st.st_mtim.tv_nsec };
	return text_hash(hash, facts, sizeof(facts));
}

static uint64_t hash_link(uint64_t hash, const char *path)
{
	char target[64];
	ssize_t size = readlink(path, target, sizeof(target));
	return size < 0 ? hash : text_hash(hash, target, size);
}

static uint64_t hash_groups(uint64_t hash)
{
	gid_t primary = getegid();
	int count = getgroups(0, NULL);
	AUTO(mem) gid_t *groups = xresize(NULL, count + 1, sizeof(gid_t));
	count = getgroups(count, groups);
	/* Some logins list the primary group again, and some do not. */
	for (int i = 0; i < count; i++)
		if (groups[i] != primary)
			hash = text_hash(hash, &groups[i], sizeof(gid_t));
	return text_hash(hash, &primary, sizeof(primary));
}

const char *launch_identity(void)
{
	static char identity[64];
	if (*identity)
		return identity;
	snprintf(identity, sizeof(identity), "%" PRIx64 " %" PRIx64 " %" PRIx64,
		 hash_program(hash_program(0, "zunod"), "zuno-broker"),
		 hash_link(hash_link(0, "/proc/self/ns/pid"), "/proc/self/ns/net"),
		 hash_groups(hash_link(hash_link(0, "/proc/self/ns/user"), "/proc/self/ns/mnt")));
	return identity;
}
