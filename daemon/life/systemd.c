/* Socket activation. */
#include "daemon/life/systemd.h"

#include "common/file.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

static int socket_count;

int systemd_adopt(struct strv *env)
{
	static const char *const names[] = { "LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES",
					     "NOTIFY_SOCKET", "JOURNAL_STREAM" };
	if (strtol(env_get(env, "LISTEN_PID") ?: "", NULL, 10) == getpid())
		socket_count = strtol(env_get(env, "LISTEN_FDS") ?: "", NULL, 10);
	for (size_t i = 0; i < COUNT(names); i++)
		env_set(env, names[i], NULL);
	return socket_count;
}

bool systemd_socket_is(int fd, const char *path)
{
	struct sockaddr_un address = { 0 };
	struct stat bound, named;
	return getsockname(fd, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) - 1 }) ==
		       0 &&
	       address.sun_family == AF_UNIX && stat(address.sun_path, &bound) == 0 &&
	       stat(path, &named) == 0 && file_is_same(&bound, &named);
}

bool systemd_manages_us(void)
{
	return socket_count > 0 || getenv("NOTIFY_SOCKET");
}
