/* Looking at one file through its directory, following no link. Everything here blocks. */
#pragma once

#include "daemon/base/handles.h"
#include "daemon/undo/ledger.h"

#include <sys/stat.h>

enum { CAPTURED_FILE_MAX = 64 << 20 };

/* Zeroes *st if nothing is there, or if hold_parent has just found no directory. Leaves
 * errno on failure. */
bool file_state_stat(int directory, const char *name, struct stat *st);
/* Whether it is known to have been made before a time in nanoseconds. */
bool file_state_born_before(int directory, const char *name, int64_t time);
/* Whether some process has a regular file open for writing, as far as the kernel will tell. */
bool file_state_is_in_use(int directory, const char *name);
/* Replaces what out holds with the bytes of the file, or the target of the link, that st describes.
 * Returns why that cannot be done, if so. */
enum gap file_state_read(int directory, const char *name, const struct stat *st, struct buf *out);
/* The state of what st describes, with any content read into `bytes` in the same way. */
struct state file_state_of(int directory, const char *name, const struct stat *st,
			   struct buf *bytes);
