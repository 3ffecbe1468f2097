/* The daemon's hold on its data directory. */
#include "daemon/life/residence.h"

#include "common/file.h"
#include "common/json.h"
#include "common/launch.h"
#include "common/lock.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "common/unix_socket.h"
#include "daemon/host.h"
#include "daemon/http/server.h"
#include "daemon/life/life.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { CLAIM_ATTEMPTS = 20, ANSWER_MAX = 16 << 10 };

static int lock = -1;
static bool fixed_is_inherited;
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
	if (!fixed_is_inherited)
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

bool residence_claim(int take_turn, bool activated, struct err *e)
{
	lock = take_turn;
	fixed_is_inherited = activated;
	return (lock >= 0 || displace(e)) && lock_own(lock, e);
}

static bool listen_at(const char *path, struct err *e)
{
	AUTO(mem) char *directory = path_parent(path);
	int fd = file_make_private_dir(directory, e) ? unix_listen(path, e) : -1;
	if (fd < 0)
		return false;
	struct stat st = { 0 };
	stat(path, &st);
	made[made_count].path = xstrdup(path);
	made[made_count++].inode = st.st_ino;
	server_listen(fd);
	return true;
}

/* Several data directories may share it, and `su` leaves behind the one of another user. */
static char *listen_in_runtime_dir(void)
{
	AUTO(mem) char *parent = path_parent(host.dirs.runtime);
	struct stat st;
	if (path_within(host.dirs.runtime, host.dirs.data) ||
	    (stat(parent, &st) == 0 && st.st_uid != geteuid() && st.st_uid != 0))
		return NULL;
	AUTO(mem) char *data = realpath(host.dirs.data, NULL) ?: xstrdup(host.dirs.data);
	AUTO(mem)
	char *path = xformat("%s/%012" PRIx64 ".sock", host.dirs.runtime,
			     text_hash(0, data, strlen(data)) & 0xffffffffffff);
	struct err e;
	if (listen_at(path, &e))
		return TAKE(path, NULL);
	log_line(LOG_WARNING, "using the data directory's socket alone: %s", e.msg);
	return NULL;
}

bool residence_open(struct err *e)
{
	AUTO(mem) char *fixed = path_join(host.dirs.data, DAEMON_SOCKET);
	host.socket = listen_in_runtime_dir();
	/* Not every file system can hold a socket; one of the two is enough. */
	if (!fixed_is_inherited && !listen_at(fixed, e) && !host.socket)
		return false;
	host.socket = host.socket ?: TAKE(fixed, NULL);
	lock_announce(lock, host.socket);
	return true;
}

void residence_close(void)
{
	lock_resign(lock);
	for (size_t i = 0; i < made_count; i++) {
		struct stat st;
		if (stat(made[i].path, &st) == 0 && st.st_ino == made[i].inode)
			unlink(made[i].path);
	}
	server_stop_listening();
}
