/* Which of a workspace's files have changed since a language server was last told. */
#pragma once

#include "daemon/authority/authority.h"

/* Zeroed is "never taken". */
struct snapshot {
	struct snapshot_file *files; /* by path */
	size_t count;
	bool taken;
};

/* Numbered as the protocol's FileChangeType. */
enum file_event { FILE_CREATED = 1, FILE_CHANGED, FILE_DELETED };

typedef void snapshot_event_fn(void *data, const char *path, enum file_event event);

/* Blocks. Looks at a bounded number of names, and not into hidden places, dot directories or those
 * of dependencies. */
struct snapshot snapshot_take(const struct authority *a);
void snapshot_compare(const struct snapshot *before, const struct snapshot *after,
		      snapshot_event_fn *on_event, void *data);
bool snapshot_has(const struct snapshot *s, const char *path);
void drop_snapshot(struct snapshot *s);
