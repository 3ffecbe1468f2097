/* Unix stream sockets by name. */
#include "common/unix_socket.h"

#include "common/path.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

/* Connects or binds. A path that does not fit an address goes through a handle on its directory. */
static bool attach(int fd, const char *path, bool as_listener)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t room = sizeof(address.sun_path);
	AUTO(fd) int directory = -1;
	if ((size_t)snprintf(address.sun_path, room, "%s", path) >= room) {
		AUTO(mem) char *parent = path_parent(path);
		if ((directory = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
			return false;
		snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", directory, path_name(path));
	}
	const struct sockaddr *name = (const struct sockaddr *)&address;
	if (as_listener)
		return bind(fd, name, sizeof(address)) == 0;
	return TEMP_FAILURE_RETRY(connect(fd, name, sizeof(address))) == 0;
}

static struct ucred peer_of(int fd)
{
	struct ucred peer = { .uid = -1 };
	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) });
	return peer;
}

int unix_connect(const char *path, struct err *e)
{
	AUTO(fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (fd < 0 || !attach(fd, path, false)) {
		bool absent = errno == ENOENT || errno == ENOTDIR || errno == ECONNREFUSED;
		err_set(e, absent ? ERR_NOT_FOUND : ERR_IO, errno, "cannot connect to %s", path);
		return -1;
	}
	struct ucred peer = peer_of(fd);
	if (peer.uid == geteuid() || (peer.uid == 0 && peer.pid == 1))
		return TAKE(fd, -1);
	err_set(e, ERR_DENIED, 0,
		"%s is served by another user (uid %u), so nothing was sent; use your own HOME, "
		"XDG_DATA_HOME and XDG_RUNTIME_DIR",
		path, peer.uid);
	return -1;
}

int unix_listen(const char *path, struct err *e)
{
	AUTO(fd) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	unlink(path);
	if (fd >= 0 && attach(fd, path, true) && listen(fd, SOMAXCONN) == 0)
		return TAKE(fd, -1);
	err_set(e, ERR_IO, errno, "cannot listen on %s", path);
	return -1;
}

bool unix_peer_is_us(int fd)
{
	return peer_of(fd).uid == geteuid();
}
