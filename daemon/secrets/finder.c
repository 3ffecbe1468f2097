/* Keeping track of the secret files in a tree. */
#include "daemon/secrets/finder.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/format/pattern.h"
#include "daemon/permission/secret_files.h"
#include "daemon/sandbox/watched_tree.h"

#include <sys/param.h>
#include <uv.h>

enum {
	ENTRIES_MAX = 400 * 1000, /* of one update */
	/* Watches are shared with the user's editor, so a tree gets only a share of them. */
	WATCHES_MAX = 32 << 10,
	WATCHES_SHARE = 8,
	/* A tree that is not watched whole is walked again, for at most a twentieth of the time. */
	REST_FACTOR = 20,
	QUICK_WALK_NS = 2 * 1000 * 1000,
};

/* These hold other people's files, or copies. */
static const char skipped[] = ".git .hg .svn .jj node_modules site-packages __pycache__ .cache "
			      ".pnpm-store .gradle .tox .mypy_cache .direnv .venv .next target";

struct finder {
	struct watched_tree *tree;
	uint64_t next_walk_ns;
	/* Of the update that is under way. */
	struct strv *found;
	size_t entries;
};

static enum descent finder_on_entry(void *data, const char *directory, const char *name,
				    bool is_directory)
{
	struct finder *f = data;
	if (++f->entries > ENTRIES_MAX)
		return DESCENT_STOP;
	if (!name || (is_directory && among(skipped, name)))
		return DESCENT_SKIP;
	AUTO(mem) char *path = path_join(directory, name);
	if (is_directory)
		return among("/proc /sys /dev", path) ? DESCENT_SKIP : DESCENT_ENTER;
	if (secret_file_of(path))
		strv_push(f->found, TAKE(path, NULL));
	return DESCENT_SKIP;
}

static size_t watches_allowed(void)
{
	AUTO(buf) struct buf limit = { 0 };
	struct err ignored;
	file_read("/proc/sys/fs/inotify/max_user_watches", 64, &limit, &ignored);
	return MIN(strtoull(buf_str(&limit), NULL, 10) / WATCHES_SHARE, WATCHES_MAX);
}

void finder_update(struct finder *f, struct strv *out)
{
	uint64_t began = uv_hrtime();
	bool due = began >= f->next_walk_ns;
	if (due && watched_tree_coverage(f->tree) != COVERAGE_WHOLE)
		watched_tree_survey(f->tree);
	f->found = out;
	f->entries = 0;
	watched_tree_update(f->tree, false);
	uint64_t now = uv_hrtime();
	if (due && now - began >= QUICK_WALK_NS)
		f->next_walk_ns = now + (now - began) * REST_FACTOR;
}

struct finder *finder_new(const char *root)
{
	struct finder *f = NEW(struct finder);
	f->tree = watched_tree_new(root, &(struct watched_tree_rules){ SIZE_MAX, watches_allowed(),
								       finder_on_entry, f });
	return f;
}

void finder_free(struct finder *f)
{
	watched_tree_free(f->tree);
	free(f);
}
