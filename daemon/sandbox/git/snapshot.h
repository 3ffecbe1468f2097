/* Snapshots of what Git runs in one place, which is a metadata directory or a `.git` file or link.
 * One is used again for as long as inotify shows that nothing has touched the place, so that a
 * repository that has not changed costs one lstat. All of it is safe on any thread. */
#pragma once

#include "common/json.h"

#include <sys/stat.h>

/* Shared, and not changed once made. */
struct git_snapshot {
	_Atomic unsigned refs;
	char *place;
	struct stat st;
	/* The states (state.h) of a directory's entries by name, or of a file or link as "". */
	json_object *states;
	char *encoded; /* `"PLACE":{"inode":...,"states":{...}}`, as a member of a journal */

	/* The rest is for snapshot.c alone. */
	int *watches;
	size_t watch_count;
	uint64_t taken_at;
	bool reusable;
};

/* Takes in what has changed. Call it before a round of git_snapshot_take. */
void git_snapshots_update(void);
/* Blocks. NULL if nothing is there. `quiet` says that no command that could write there is running;
 * only then is a new snapshot kept for later. Any change to the place rings change_alarm.h. */
struct git_snapshot *git_snapshot_take(const char *place, bool quiet);
/* From the value of the member that `encoded` spells. */
struct git_snapshot *git_snapshot_decode(const char *place, json_object *value);
struct git_snapshot *git_snapshot_ref(struct git_snapshot *s);
void drop_git_snapshot(struct git_snapshot **s);
