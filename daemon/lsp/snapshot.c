/* Which of a workspace's files have changed since a language server was last told. */
#include "daemon/lsp/snapshot.h"

#include "common/file.h"
#include "common/mem.h"
#include "daemon/sandbox/policy.h"

#include <fts.h>
#include <sys/stat.h>

enum { NAMES_MAX = 100 * 1000 };

struct snapshot_file {
	char *path;
	uint64_t stamp;
};

static int by_path(const void *left, const void *right)
{
	const struct snapshot_file *a = left, *b = right;
	return strcmp(a->path, b->path);
}

static bool is_skipped(const struct authority *a, const FTSENT *directory)
{
	const char *name = directory->fts_name;
	return *name == '.' || str_eq(name, "node_modules") || str_eq(name, "target") ||
	       str_eq(name, "__pycache__") ||
	       policy_access(&a->policy, directory->fts_path).kind == PATH_HIDDEN;
}

struct snapshot snapshot_take(const struct authority *a)
{
	struct snapshot s = { .taken = true };
	char *roots[] = { a->policy.confinement.workspace, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
	FTSENT *entry;
	for (int seen = 0; walk && seen < NAMES_MAX && (entry = fts_read(walk)); seen++) {
		if (entry->fts_info == FTS_D && entry->fts_level && is_skipped(a, entry))
			fts_set(walk, entry, FTS_SKIP);
		if (entry->fts_info == FTS_F)
			*PUSH(s.files, s.count) =
				(struct snapshot_file){ xstrdup(entry->fts_path),
							file_stamp(entry->fts_statp) };
	}
	if (walk)
		fts_close(walk);
	if (s.count)
		qsort(s.files, s.count, sizeof(*s.files), by_path);
	return s;
}

static const struct snapshot_file *find(const struct snapshot *s, const char *path)
{
	struct snapshot_file key = { .path = (char *)path };
	return s->count ? bsearch(&key, s->files, s->count, sizeof(key), by_path) : NULL;
}

void snapshot_compare(const struct snapshot *before, const struct snapshot *after,
		      snapshot_event_fn *on_event, void *data)
{
	for (size_t i = 0; before->taken && i < after->count; i++) {
		const struct snapshot_file *now = &after->files[i], *then = find(before, now->path);
		if (!then || then->stamp != now->stamp)
			on_event(data, now->path, then ? FILE_CHANGED : FILE_CREATED);
	}
	for (size_t i = 0; i < before->count; i++)
		if (!find(after, before->files[i].path))
			on_event(data, before->files[i].path, FILE_DELETED);
}

bool snapshot_has(const struct snapshot *s, const char *path)
{
	return find(s, path);
}

void drop_snapshot(struct snapshot *s)
{
	for (size_t i = 0; i < s->count; i++)
		free(s->files[i].path);
	free(s->files);
	*s = (struct snapshot){ 0 };
}
