/* Bringing the daemon up. */
#include "daemon/life/start.h"

#include "common/launch.h"
#include "common/log.h"
#include "common/notify.h"
#include "common/own_program.h"
#include "common/path.h"
#include "daemon/agent/lifecycle.h"
#include "daemon/base/host.h"
#include "daemon/http/password.h"
#include "daemon/http/remote.h"
#include "daemon/http/server.h"
#include "daemon/http/tcp.h"
#include "daemon/life/broker_process.h"
#include "daemon/life/builtin_tools.h"
#include "daemon/life/datadir_lock.h"
#include "daemon/life/life.h"
#include "daemon/life/seal.h"
#include "daemon/life/systemd.h"
#include "daemon/process/broker_link.h"
#include "daemon/sandbox/caches.h"
#include "daemon/store/store.h"

#include <fcntl.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { USUAL_DESCRIPTORS = 1024, USUAL_STACK_BYTES = 8 << 20 };

static void fill_host(void)
{
	static const char *const programs[] = { "zuno", "zuno-terminal", "zunod", "zuno-broker" };
	strv_extend(&host.env, environ);
	env_set(&host.env, PASSWORD_VARIABLE, NULL);
	host.umask = umask(077);
	dirs_init(&host.dirs, &host.env);
	for (size_t i = 0; i < COUNT(programs); i++) {
		char *path = path_sibling(programs[i]);
		if (path)
			strv_push(&host.programs, path);
	}
	/* Taken now, because an upgrade may replace the files that it describes. */
	launch_identity();
}

/* Left to itself, malloc raises these after the first large job, and each thread of the pool then
 * keeps the most memory that it ever used. */
static void give_memory_back(void)
{
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	mallopt(M_TRIM_THRESHOLD, 512 << 10);
}

/* The shell that happened to start us does not get to limit the work of all later ones. */
static void settle_in_background(void)
{
	/* A user namespace is held for good to its maker's soft values of the last four. */
	static const int limits[] = { RLIMIT_CPU,      RLIMIT_FSIZE,	 RLIMIT_DATA,
				      RLIMIT_AS,       RLIMIT_NPROC,	 RLIMIT_MEMLOCK,
				      RLIMIT_MSGQUEUE, RLIMIT_SIGPENDING };
	for (size_t i = 0; i < COUNT(limits); i++)
		rlimits_raise(limits[i], RLIM_INFINITY);
	rlimits_raise(RLIMIT_NOFILE, USUAL_DESCRIPTORS);
	rlimits_raise(RLIMIT_STACK, USUAL_STACK_BYTES);
	cpu_set_t everywhere;
	memset(&everywhere, 0xff, sizeof(everywhere));
	sched_setaffinity(0, sizeof(everywhere), &everywhere);
	if (getpriority(PRIO_PROCESS, 0) > 0)
		setpriority(PRIO_PROCESS, 0, 0);
	AUTO(mem) char *log = path_join(host.dirs.data, DAEMON_LOG);
	log_keep_short(log);
}

/* Returns whether one of the sockets is the data directory's own. */
static bool adopt_sockets(void)
{
	AUTO(mem) char *fixed = path_join(host.dirs.data, DAEMON_SOCKET);
	bool has_fixed = false;
	for (int i = 0, count = systemd_adopt(&host.env); i < count; i++) {
		has_fixed |= systemd_socket_is(SYSTEMD_FIRST_FD + i, fixed);
		server_listen(SYSTEMD_FIRST_FD + i);
	}
	return has_fixed;
}

static bool open_remote(const struct options *o, struct err *e)
{
	AUTO(mem) char *directory = getcwd(NULL, 0);
	if (!directory)
		return fail(e, ERR_IO, errno, "cannot tell the current directory");
	return remote_open(directory, o->hostname, e);
}

static bool open_password(struct err *e)
{
	const char *given = getenv(PASSWORD_VARIABLE);
	return password_open(given && *given ? given : NULL, host.dirs.data, e);
}

static bool start_broker(const struct options *o, struct err *e)
{
	int fd = broker_process_start(o, e);
	if (fd >= 0)
		broker_connect(fd, life_on_broker_lost);
	return fd >= 0;
}

static void announce_tcp(void)
{
	AUTO(mem) char *roots = strv_join(remote_roots(), ", ");
	STRV_EACH (url, server_urls())
		printf("zuno listening on %s\n", url);
	fflush(stdout);
	log_line(LOG_INFO, "log in as zuno, with the password in %s", password_place());
	log_line(LOG_INFO, "clients may work under %s", *roots ? roots : "no directory");
	if (server_is_exposed())
		log_line(LOG_WARNING, "other machines can connect, and the password travels "
				      "unencrypted: put a TLS proxy in front");
}

bool start_daemon(const struct options *o, struct err *e)
{
	seal_memory();
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	give_memory_back();
	fill_standard_fds(O_RDWR);
	fill_host();
	builtin_tools_register();
	agent_register_tools();
	if (o->on_demand)
		settle_in_background();

	/* A port or a configuration that is of no use should not cost a running daemon its place.
	 */
	bool activated = adopt_sockets();
	if (o->serve && !server_urls()->count &&
	    !tcp_listen(o->hostname, o->port, server_listen, e))
		return false;
	bool tcp = server_urls()->count;
	if ((tcp && !open_remote(o, e)) ||
	    !datadir_claim(o->on_demand ? LAUNCH_LOCK_FD : -1, activated, e))
		return false;

	/* The broker starts up beside us, and keeps the descriptor limit that commands expect. */
	host.limits = rlimits_own();
	if (!start_broker(o, e))
		return false;
	rlimits_raise(RLIMIT_NOFILE, RLIM_INFINITY);
	life_begin(o->on_demand		  ? LIFE_BACKGROUND
		   : systemd_manages_us() ? LIFE_SYSTEMD
					  : LIFE_FOREGROUND,
		   !tcp && (o->on_demand || activated));
	if (!seal_process(e) || (tcp && !open_password(e)) || !store_open(host.dirs.data, e) ||
	    !agent_recover(e) || !datadir_listen(e))
		return false;
	store_watch_directory(datadir_verify);
	caches_prune_daily();
	if (tcp)
		announce_tcp();
	notify_systemd("READY=1");
	return true;
}
