/* Bytes that only grow: the latest in memory, the rest in an unlinked file. */
#include "daemon/provider/spill.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/base/host.h"

#include <fcntl.h>
#include <sys/param.h>

enum { TAIL_MAX = 1024 * 1024 };

uint64_t spill_size(const struct spill *s)
{
	return s->filed + s->tail.size;
}

/* O_TMPFILE is not used, because network file systems lack it. */
static int open_unlinked(void)
{
	AUTO(mem) char *path = xformat("%s/request-XXXXXX", host.dirs.data);
	int fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0)
		unlink(path);
	return fd;
}

bool spill_settle(struct spill *s, struct err *e)
{
	if (s->tail.size < TAIL_MAX)
		return true;
	AUTO(fd) int opened = s->filed ? -1 : open_unlinked();
	int fd = s->filed ? s->fd : opened;
	if (fd < 0 || !file_write_all(fd, s->tail.data, s->tail.size))
		return fail(e, errno == ENOSPC || errno == EDQUOT ? ERR_FULL : ERR_IO, errno,
			    "cannot keep the request to the model in %s", host.dirs.data);
	s->fd = s->filed ? fd : TAKE(opened, -1);
	s->filed += s->tail.size;
	drop_buf(&s->tail);
	return true;
}

bool spill_read(const struct spill *s, char *to, size_t size, uint64_t offset, struct err *e)
{
	while (size && offset < s->filed) {
		ssize_t got = pread(s->fd, to, MIN(size, s->filed - offset), (off_t)offset);
		if (got <= 0)
			return fail(e, ERR_IO, got ? errno : 0, "cannot read the request back");
		to += got;
		offset += got;
		size -= got;
	}
	if (size)
		memcpy(to, s->tail.data + (offset - s->filed), size);
	return true;
}

void drop_spill(struct spill *s)
{
	if (TAKE(s->filed, 0))
		close(s->fd);
	drop_buf(&s->tail);
}
