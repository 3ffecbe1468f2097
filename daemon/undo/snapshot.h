/* Looking at one file through its directory, following no link. Everything here blocks. */
#pragma once

#include "daemon/undo/gaps.h"

#include <sys/stat.h>

enum { SNAPSHOT_MAX = 64 << 20 };

/* Holds a canonical absolute directory, or the one that a path below `root` is in, with O_PATH.
 * -1 and errno on failure. */
int snapshot_hold_root(const char *directory);
int snapshot_hold_parent(int root, const char *path);

/* Equal for two looks at a file that has not changed, with the proviso of file_stamp_is_recent. */
int64_t snapshot_stamp(const struct stat *st);
/* Whether a file has no other name, and was made and last written before a time in nanoseconds. */
bool snapshot_predates(int directory, const char *name, const struct stat *st, int64_t time);
/* Replaces what out holds with the bytes of the file, or the target of the link, that st describes.
 * Returns 0, or why that cannot be done. */
enum gap snapshot_read(int directory, const char *name, const struct stat *st, struct buf *out);
