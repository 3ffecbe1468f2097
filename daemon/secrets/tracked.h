/* Finding out which values stand in a file that Git tracks, a slice at a time. All of it blocks. */
#pragma once

#include "daemon/format/git/repo.h"
#include "daemon/mask/values.h"

/* Zeroed is idle. */
struct tracked_search {
	struct git_repo repo;
	off_t index_size; /* it changes with the list of tracked files, not with their stamps */
	struct strv paths, sought; /* both are empty while it is idle */
	size_t next;
	struct buf index;
};

/* Starts anew if there are new values or other tracked files, and then says so. */
bool tracked_begin(struct tracked_search *t, const char *root, struct values *values);
/* Does one slice, and marks the values that it finds. */
void tracked_advance(struct tracked_search *t, struct values *values);
void drop_tracked_search(struct tracked_search *t);
