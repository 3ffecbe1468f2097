/* The daemon's hold on its data directory. */
#include "daemon/life/datadir_lock.h"

#include "common/file.h"
#include "common/json.h"
#include "common/launch.h"
#include "common/lock.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/unix_socket.h"
#include "daemon/base/host.h"
#include "daemon/http/server.h"
#include "daemon/life/life.h"
#include "daemon/store/store.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <uv.h>

enum { CLAIM_ATTEMPTS = 20, ANSWER_MAX = 16 << 10, CLAIM_PAUSE_MS = 10, REVIEW_MS = 500 };

static int lock = -1, held_directory = -1;
static char *lock_path;
static struct stat lock_file;
static bool resigned;
static bool ousted; /* our lock file was removed, and another daemon has made its own */
static uv_fs_event_t lock_watch;
static uv_timer_t review;
static bool socket_from_systemd; /* systemd holds the socket in the data directory */
/* The sockets that we made. Another may have taken a name since, as a systemd unit does. */
static struct {
	char *path;
	ino_t inode;
} made[2];
static size_t made_count;

/* False if the daemon there says that it stays. */
static bool ask_to_leave(int fd, struct err *e)
{
	static const char request[] =
		"GET /api/health HTTP/1.0\r\n" IDENTITY_HEADER ": " LIFE_SUCCESSOR "\r\n\r\n";
	AUTO(buf) struct buf answer = { 0 };
	if (!file_write_all(fd, request, strlen(request)) ||
	    !file_read_fd(fd, ANSWER_MAX, &answer, e))
		return true;
	const char *text = strstr(buf_str(&answer), "\r\n\r\n");
	AUTO(json) json_object *body = NULL;
	if (!text || !json_parse(text, strlen(text), &body, e))
		return true;
	json_object *error = json_at(body, "error");
	return !str_eq(json_str(error, "code"), "daemon_busy") ||
	       fail(e, ERR_CONFLICT, 0, "%s", json_str(error, "message"));
}

/* The data directory's socket may be the one that systemd has just handed to us. */
static int find_predecessor(struct err *e)
{
	if (!socket_from_systemd)
		return launch_find(&host.dirs, e);
	AUTO(fd) int turn = lock_take_turn(host.dirs.data, true, e);
	AUTO(mem) char *socket = lock_read_socket(host.dirs.data);
	AUTO(mem) char *fixed = path_join(host.dirs.data, DAEMON_SOCKET);
	bool reachable = turn >= 0 && lock_is_served(turn) && socket && !str_eq(socket, fixed);
	return reachable ? unix_connect(socket, e) : -1;
}

static bool displace(struct err *e)
{
	for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
		AUTO(fd) int other = find_predecessor(e);
		if (other >= 0 && !ask_to_leave(other, e))
			return false;
		drop_fd(&other);
		if ((lock = lock_take_turn(host.dirs.data, true, e)) < 0)
			return false;
		if (!lock_is_served(lock))
			return true;
		drop_fd(&lock);
	}
	return fail(e, ERR_CONFLICT, 0, "another zunod owns %s; end it with `zuno daemon stop`",
		    host.dirs.data);
}

/* The lock file can be deleted while the database stays, so the directory is locked too. A daemon
 * that is exiting lets go of it a moment after the file. Not every file system has such locks. */
static bool hold_directory(struct err *e)
{
	drop_fd(&held_directory);
	held_directory = open(host.dirs.data, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	for (int attempt = 0; attempt < CLAIM_ATTEMPTS; attempt++) {
		if (flock(held_directory, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
			return true;
		uv_sleep(CLAIM_PAUSE_MS);
	}
	return fail(e, ERR_CONFLICT, 0,
		    "another zunod owns %s, and its lock file has been removed; try again",
		    host.dirs.data);
}

static bool own(struct err *e)
{
	return hold_directory(e) && lock_own(lock, e) && fstat(lock, &lock_file) == 0;
}

static bool has_lock(void)
{
	struct stat st;
	return stat(lock_path, &st) == 0 && file_is_same(&st, &lock_file);
}

/* A data directory that the user has removed is not made again until something must be stored. But
 * if it reappears, another daemon may own it, and this one must notice. */
static void review_on_time(UNUSED uv_timer_t *timer)
{
	struct err logged;
	if (resigned || has_lock())
		uv_timer_stop(&review);
	else if (access(host.dirs.data, F_OK) == 0 && !datadir_verify(&logged))
		store_check(&logged);
}

static void lock_on_change(UNUSED uv_fs_event_t *watch, UNUSED const char *name, UNUSED int events,
			   UNUSED int status)
{
	if (!has_lock())
		uv_timer_start(&review, review_on_time, REVIEW_MS, REVIEW_MS);
}

static void announce(void)
{
	lock_announce(lock, host.socket);
	uv_fs_event_stop(&lock_watch);
	uv_fs_event_start(&lock_watch, lock_on_change, lock_path, 0);
}

bool datadir_claim(int take_turn, bool activated, struct err *e)
{
	lock = take_turn;
	socket_from_systemd = activated;
	lock_path = path_join(host.dirs.data, DAEMON_LOCK);
	uv_fs_event_init(uv_default_loop(), &lock_watch);
	uv_timer_init(uv_default_loop(), &review);
	return (lock >= 0 || displace(e)) && own(e);
}

static bool listen_at(const char *path, struct err *e)
{
	AUTO(mem) char *directory = path_parent(path);
	int fd = file_make_private_dir(directory, e) ? unix_listen(path, e) : -1;
	if (fd < 0)
		return false;
	struct stat st = { 0 };
	stat(path, &st);
	size_t at = 0;
	while (at < made_count && !str_eq(made[at].path, path))
		at++;
	if (at == made_count)
		made[made_count++].path = xstrdup(path);
	made[at].inode = st.st_ino;
	server_listen(fd);
	return true;
}

/* The runtime directory is not used if it is another user's, as it is after `su`. */
static char *listen_in_runtime_dir(void)
{
	AUTO(mem) char *parent = path_parent(host.dirs.runtime);
	struct stat st;
	if (path_within(host.dirs.runtime, host.dirs.data) ||
	    (stat(parent, &st) == 0 && st.st_uid != geteuid() && st.st_uid != 0))
		return NULL;
	AUTO(mem) char *path = launch_runtime_socket(&host.dirs);
	struct err e;
	if (listen_at(path, &e))
		return TAKE(path, NULL);
	log_line(LOG_WARNING, "using the data directory's socket alone: %s", e.msg);
	return NULL;
}

bool datadir_listen(struct err *e)
{
	AUTO(mem) char *fixed = path_join(host.dirs.data, DAEMON_SOCKET);
	host.socket = listen_in_runtime_dir();
	/* Not every file system can hold a socket; one of the two is enough. */
	if (!socket_from_systemd && !listen_at(fixed, e) && !host.socket)
		return false;
	host.socket = host.socket ?: TAKE(fixed, NULL);
	announce();
	return true;
}

static bool reclaim(struct err *e)
{
	int turn = lock_take_turn(host.dirs.data, true, e);
	if (turn < 0)
		return false;
	drop_fd(&lock);
	lock = turn;
	log_reopen();
	if ((ousted = lock_is_served(lock) || !own(e))) {
		drop_fd(&lock);
		return false;
	}
	AUTO(mem) char *fixed = path_join(host.dirs.data, DAEMON_SOCKET);
	struct err problem;
	if (!(socket_from_systemd && access(fixed, F_OK) == 0) && !listen_at(fixed, &problem))
		log_line(LOG_WARNING, "%s", problem.msg);
	announce();
	log_line(LOG_WARNING, "%s was removed, and has been made again", lock_path);
	return true;
}

bool datadir_verify(struct err *e)
{
	if (!ousted && (has_lock() || (!resigned && reclaim(e))))
		return true;
	if (ousted) {
		life_leave();
		return fail(e, ERR_CONFLICT, 0,
			    "%s was removed while zunod ran, and another zunod has taken its place",
			    host.dirs.data);
	}
	return resigned ? fail(e, ERR_IO, 0, "%s has been removed", lock_path)
			: fail_in(e, "nothing can be stored, because %s has been removed",
				  lock_path);
}

void datadir_resign(void)
{
	resigned = true;
	lock_resign(lock);
	for (size_t i = 0; i < made_count; i++) {
		struct stat st;
		if (stat(made[i].path, &st) == 0 && st.st_ino == made[i].inode)
			unlink(made[i].path);
	}
	server_stop_listening();
}
