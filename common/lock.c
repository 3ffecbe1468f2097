/* The lock by which one daemon owns a data directory. */
#include "common/lock.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/syscall.h>

/* Each is a lock on one byte. TURN and SERVING belong to the open file, so that the turn can be
 * handed to a child. OWNER belongs to the process, so that the kernel tells us its id. */
enum part { TURN, SERVING, OWNER };

static bool set(int lock, int command, enum part part, short type)
{
	struct flock range = { .l_type = type, .l_start = part, .l_len = 1 };
	return TEMP_FAILURE_RETRY(fcntl(lock, command, &range)) == 0;
}

static struct flock holder(int lock, enum part part)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = part, .l_len = 1 };
	if (fcntl(lock, F_OFD_GETLK, &range) < 0)
		range.l_type = F_UNLCK;
	return range;
}

bool lock_is_served(int lock)
{
	return holder(lock, SERVING).l_type != F_UNLCK;
}

/* A process gives up its locks a moment before it has ended, so wait for both. */
static void wait_for_owner(int lock)
{
	struct flock owner = holder(lock, OWNER);
	if (owner.l_type == F_UNLCK)
		return;
	AUTO(fd) int process = syscall(SYS_pidfd_open, owner.l_pid, 0);
	set(lock, F_OFD_SETLKW, OWNER, F_WRLCK);
	set(lock, F_OFD_SETLK, OWNER, F_UNLCK);
	if (process >= 0)
		poll(&(struct pollfd){ .fd = process, .events = POLLIN }, 1, 1000);
}

int lock_take_turn(const char *data_dir, bool create, struct err *e)
{
	if (create && !file_make_private_dir(data_dir, e))
		return -1;
	AUTO(mem) char *path = path_join(data_dir, DAEMON_LOCK);
	AUTO(fd) int lock = open(path, O_RDWR | O_CLOEXEC | (create ? O_CREAT : 0), 0600);
	if (lock < 0 || !set(lock, F_OFD_SETLKW, TURN, F_WRLCK)) {
		err_set(e, errno == ENOENT ? ERR_NOT_FOUND : ERR_IO, errno, "cannot lock %s", path);
		return -1;
	}
	if (!lock_is_served(lock))
		wait_for_owner(lock);
	return TAKE(lock, -1);
}

char *lock_read_socket(const char *data_dir)
{
	AUTO(mem) char *path = path_join(data_dir, DAEMON_LOCK);
	AUTO(buf) struct buf text = { 0 };
	struct err ignored;
	if (!file_read(path, PATH_MAX, &text, &ignored) || !str_ends(buf_str(&text), "\n"))
		return NULL;
	buf_cut(&text, text.size - 1);
	return buf_take(&text);
}

bool lock_own(int lock, struct err *e)
{
	/* An owner that does not serve is leaving, and may have begun to only just now. */
	if (set(lock, F_OFD_SETLK, SERVING, F_WRLCK) && set(lock, F_SETLKW, OWNER, F_WRLCK))
		return true;
	return fail(e, ERR_CONFLICT, 0, "another zunod owns the data directory");
}

void lock_announce(int lock, const char *socket)
{
	/* On a full disk nothing is recorded, and clients use the data directory's socket. */
	AUTO(mem) char *line = xformat("%s\n", socket);
	ssize_t size = pwrite(lock, line, strlen(line), 0);
	UNUSED int ignored = ftruncate(lock, size < 0 ? 0 : size);
	set(lock, F_OFD_SETLK, TURN, F_UNLCK);
}

void lock_resign(int lock)
{
	set(lock, F_OFD_SETLK, SERVING, F_UNLCK);
}
