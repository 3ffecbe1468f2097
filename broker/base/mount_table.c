/* The mount table of this process's namespace. */
#include "broker/base/mount_table.h"

#include "common/file.h"
#include "common/mem.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/sysmacros.h>

#define TABLE_PATH "/proc/self/mountinfo"

enum { TABLE_MAX = 16 << 20 };

int mounts_open(void)
{
	return open(TABLE_PATH, O_RDONLY | O_CLOEXEC);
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

/* Every line of the result follows a newline. */
static bool read_table(struct buf *table)
{
	struct err ignored;
	buf_add_char(table, '\n');
	return file_read(TABLE_PATH, TABLE_MAX, table, &ignored);
}

bool mounts_may_arrive(void)
{
	AUTO(buf) struct buf table = { 0 };
	return !read_table(&table) || strstr(table.data, " master:") ||
	       strstr(table.data, " shared:");
}

/* A line begins: ID PARENT MAJOR:MINOR */
void mounts_find_device(uint64_t mount_id, dev_t *out)
{
	AUTO(buf) struct buf table = { 0 };
	AUTO(mem) char *start = xformat("\n%ju ", (uintmax_t)mount_id);
	char *at = read_table(&table) ? strstr(table.data, start) : NULL;
	if (!at || !(at = strchr(at + strlen(start), ' ')))
		return;
	unsigned long major = strtoul(at, &at, 10);
	*out = makedev(major, strtoul(at + 1, NULL, 10));
}
