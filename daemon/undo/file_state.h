/* Looking at one file through its directory, following no link. Everything here blocks. */
#pragma once

#include "daemon/undo/ledger.h"

#include <sys/stat.h>

enum { SNAPSHOT_MAX = 64 << 20 };

/* Holds a canonical absolute directory, or the one that a path below `root` is in, with O_PATH.
 * -1 and errno on failure. */
int snapshot_hold_root(const char *directory);
int snapshot_hold_parent(int root, const char *path);

/* Zeroes *st if nothing is there, or if snapshot_hold_parent has just found no directory. Leaves
 * errno on failure. */
bool snapshot_stat(int directory, const char *name, struct stat *st);
/* Equal for two looks at a file that has not changed, with the proviso of file_stamp_is_recent. */
int64_t snapshot_stamp(const struct stat *st);
/* Whether it is known to have been made before a time in nanoseconds. */
bool snapshot_born_before(int directory, const char *name, int64_t time);
/* Whether some process has a regular file open for writing, as far as the kernel will tell. */
bool snapshot_is_in_use(int directory, const char *name);
/* Replaces what out holds with the bytes of the file, or the target of the link, that st describes.
 * Returns why that cannot be done, if so. */
enum gap snapshot_read(int directory, const char *name, const struct stat *st, struct buf *out);
/* The state of what st describes, with any content read into `bytes` in the same way. */
struct state snapshot_state(int directory, const char *name, const struct stat *st,
			    struct buf *bytes);
