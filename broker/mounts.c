/* Noticing that the mounts of this process's namespace have changed. */
#include "broker/mounts.h"

#include <fcntl.h>
#include <poll.h>

int mounts_open(void)
{
	return open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
}

unsigned mounts_generation(void)
{
	static struct pollfd table = { .fd = -1, .events = POLLPRI };
	static unsigned generation;
	if (table.fd < 0) {
		table.fd = mounts_open();
		generation++;
	} else if (poll(&table, 1, 0) != 0) {
		generation++;
	}
	return generation;
}
