/* Putting changes to files on the disk: all of them, or none. */
#pragma once

#include "daemon/gate/pinned.h"

struct file_state {
	bool exists;
	struct buf content;
};

struct file_change {
	struct pinned *path;
	struct file_state before, after;
	struct stat st; /* of the file as it was; after a commit, as it is */
	/* A new file takes mode, owner and attributes from this one, and hard links if it goes. */
	const struct file_change *moved_from;
	mode_t mode; /* of any other new file, before the umask */
};

/* Whether the file is not left as it was. */
bool file_change_matters(const struct file_change *f);

/* Blocks. A file keeps its mode, owner, extended attributes and hard links. On failure, even for
 * want of space, every file and directory is as it was, unless e says otherwise. */
bool commit_changes(struct file_change *const *changes, size_t count, mode_t umask, struct err *e);
