/* Reaching files through directory handles, following no link. A path that was free of links when
 * it was judged or recorded may have one now, which leads where nothing was approved. Paths are
 * clean, and found as by openat. All of it blocks, and the caller closes what it gets. */
#pragma once

#include "common/buf.h"

#include <sys/stat.h>

struct held_path {
	int directory; /* the deepest that could be held, with O_PATH; -1 if not even the first */
	const char *rest; /* what lies below that, borrowed from the path */
	int problem;	  /* the errno that stopped it, or 0 */
};

/* Goes down as far as it can towards the path's directory, or `with_last`, the path itself. */
struct held_path hold_deepest(int start, const char *path, bool with_last);
/* These go all the way, or give -1 and errno. */
int hold_directory(int start, const char *path);
int hold_parent(int start, const char *path);

/* Whether merely opening and closing a file, by any name, would drop the daemon's locks on it. */
bool is_locked_by_daemon(const struct stat *st);
/* Opens a last segment that has just been seen to be a regular file. If it has been replaced since,
 * this follows no link and waits for no FIFO. -1 and errno on failure. */
int open_seen_file(int directory, const char *name, int access);
/* Opens a last segment and appends its content. -1 unless it is a regular file of at most `max`
 * bytes, which the daemon has not locked. */
int open_and_read(int directory, const char *name, int access, size_t max, struct buf *out);
