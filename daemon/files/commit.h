/* Putting changes to files on the disk: all of them, or none. */
#pragma once

#include "daemon/files/change.h"

/* Blocks. A file keeps its mode, owner, extended attributes and hard links. On failure, even for
 * want of space, every file and directory is as it was, unless e says otherwise. What a kill
 * leaves half made is for steps_recover. */
bool commit_changes(struct file_change *const *changes, size_t count, mode_t umask, struct err *e);
