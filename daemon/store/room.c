/* Keeping enough of the disk to delete sessions once it is full.
 *
 * Deleting appends to the log like any change. The log can be emptied and used again as long as the
 * database's own file has room for what it holds, and a reserve gives even a new log some room. */
#include "daemon/store/db.h"

#include "common/mem.h"
#include "common/path.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { RESERVE_BYTES = 256 << 10, PLENTY_BYTES = 4 * RESERVE_BYTES, CLAIM_BYTES = 64 << 10 };

static off_t claimed;

void room_review(const char *path)
{
	AUTO(mem) char *reserve = xformat("%s-reserve", path);
	AUTO(mem) char *directory = path_parent(path);
	struct statvfs disk;
	claimed = 0; /* a checkpoint cuts the file to its size */
	if (statvfs(directory, &disk) < 0)
		return;
	uint64_t spare = (uint64_t)disk.f_bavail * disk.f_frsize;
	if (spare < RESERVE_BYTES)
		unlink(reserve);
	AUTO(fd)
	int fd = spare < PLENTY_BYTES
			 ? -1
			 : open(reserve, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd >= 0 && fallocate(fd, 0, 0, RESERVE_BYTES) < 0)
		unlink(reserve);
}

bool room_claim(int fd)
{
	static int64_t page_bytes;
	page_bytes = page_bytes ?: db_run("PRAGMA page_size", "");
	off_t wanted = db_run("PRAGMA page_count", "") * page_bytes;
	struct stat st;
	if (wanted <= claimed || fstat(fd, &st) < 0)
		return true;
	off_t from = MAX(claimed, st.st_size), to = wanted > from ? wanted + CLAIM_BYTES : from;
	/* A file system that cannot set space aside is taken on trust. */
	if (to > from && fallocate(fd, FALLOC_FL_KEEP_SIZE, from, to - from) < 0 &&
	    (errno == ENOSPC || errno == EDQUOT))
		return false;
	claimed = to;
	return true;
}

bool store_make_room(struct squeeze *s, struct err *failure, void (*resume)(void))
{
	bool second_try = TAKE(s->retrying, failure->kind == ERR_FULL);
	if (!s->retrying || second_try)
		return false;
	s->cramped = true;
	failure->kind = 0;
	disk_compact(resume);
	return true;
}
