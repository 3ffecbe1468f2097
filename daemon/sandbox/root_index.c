/* What the writable roots hold that a sandbox must know of. */
#include "daemon/sandbox/root_index.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/mutex.h"
#include "daemon/sandbox/autorun.h"
#include "daemon/sandbox/change_alarm.h"
#include "daemon/sandbox/dependency_dirs.h"
#include "daemon/sandbox/live_servers.h"
#include "daemon/sandbox/watched_tree.h"

#include <errno.h>
#include <sys/queue.h>
#include <sys/stat.h>

enum {
	/* Watches are shared with the user's editor, so a root gets few: those nearest its top. */
	SURVEY_MAX = 4096,
	WATCHES_MAX = 2 * SURVEY_MAX,
	ROOTS_MAX = 8,
	LISTED_MAX = 1024, /* of locks, and of autorun entries */
};

struct root {
	TAILQ_ENTRY(root) link;
	char *path;
	unsigned users;	      /* guarded by roots_lock, like the list */
	pthread_mutex_t lock; /* guards the rest, and is held while the disk is read */
	struct watched_tree *tree;
	struct root_index found;
	bool marker_appeared;
};

/* The least recently used comes first. roots_lock is never held while the disk is read. */
static TAILQ_HEAD(, root) known = TAILQ_HEAD_INITIALIZER(known);
static size_t known_count;
static pthread_mutex_t roots_lock = PTHREAD_MUTEX_INITIALIZER;

/* False if it was known, or there is no room. */
static bool enter(struct strv *list, size_t room, const char *directory, const char *name)
{
	AUTO(mem) char *path = path_join(directory, name);
	bool is_new = list->count < room && !strv_has(list, path);
	if (is_new)
		strv_add(list, path);
	return is_new;
}

static enum descent root_on_entry(void *data, const char *directory, const char *name,
				  bool is_directory)
{
	struct root *r = data;
	name = name ?: ".git"; /* Git can use a directory that cannot be listed */
	const char *relative = path_within(directory, r->path) ?: "";
	/* What lies at the top matters most, so a list that deeper entries have filled has room. */
	size_t room = *relative ? LISTED_MAX : 2 * LISTED_MAX;
	if (servers_may_lock_with(name))
		enter(&r->found.locks, room, directory, name);
	if (autorun_starts_at(relative, name))
		enter(&r->found.autorun, room, directory, name);
	if (strcasecmp(name, ".git") == 0 || (!is_directory && str_eq(name, "HEAD"))) {
		r->marker_appeared |= enter(&r->found.git_markers, SIZE_MAX, directory, name);
		return DESCENT_SKIP;
	}
	/* Dependencies would take every watch. */
	return is_directory && is_dependency_directory(name, strlen(name)) ? DESCENT_ENTER_LAST
									   : DESCENT_ENTER;
}

static struct root *root_use(const char *path)
{
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&roots_lock);
	struct root *r = TAILQ_FIRST(&known);
	while (r && !str_eq(r->path, path))
		r = TAILQ_NEXT(r, link);
	if (r) {
		TAILQ_REMOVE(&known, r, link);
	} else {
		r = NEW(struct root);
		*r = (struct root){ .path = xstrdup(path), .lock = PTHREAD_MUTEX_INITIALIZER };
		r->tree = watched_tree_new(
			path,
			&(struct watched_tree_rules){ SURVEY_MAX, WATCHES_MAX, root_on_entry, r });
		change_alarm_add(watched_tree_fd(r->tree));
		known_count++;
	}
	TAILQ_INSERT_TAIL(&known, r, link);
	r->users++;
	return r;
}

/* Ends the use of r. If too many roots are known, takes one off the list for the caller to free. */
static struct root *root_release(struct root *r, const struct strv *wanted)
{
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&roots_lock);
	r->users--;
	struct root *spare = known_count > ROOTS_MAX ? TAILQ_FIRST(&known) : NULL;
	while (spare && (spare->users || strv_has(wanted, spare->path)))
		spare = TAILQ_NEXT(spare, link);
	if (spare) {
		TAILQ_REMOVE(&known, spare, link);
		known_count--;
	}
	return spare;
}

static void forget_missing(struct strv *paths)
{
	struct stat st;
	for (size_t i = paths->count; i-- > 0;)
		if (lstat(paths->items[i], &st) < 0 && errno != EACCES)
			strv_remove(paths, i);
}

static void root_read(struct root *r, bool midway, struct root_index *out)
{
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&r->lock);
	if (!midway && watched_tree_coverage(r->tree) == COVERAGE_NONE)
		watched_tree_survey(r->tree);
	out->behind |= !watched_tree_update(r->tree, midway);
	out->partial |= watched_tree_coverage(r->tree) == COVERAGE_PART;
	/* Markers may be thousands, so the missing ones are sought only when the list has grown. */
	if (TAKE(r->marker_appeared, false))
		forget_missing(&r->found.git_markers);
	forget_missing(&r->found.locks);
	forget_missing(&r->found.autorun);
	strv_extend(&out->git_markers, r->found.git_markers.items);
	strv_extend(&out->locks, r->found.locks.items);
	strv_extend(&out->autorun, r->found.autorun.items);
}

static int depth_of(const char *path)
{
	int depth = 0;
	while (*path)
		depth += *path++ == '/';
	return depth;
}

static int by_depth(const void *a, const void *b)
{
	const char *left = *(char *const *)a, *right = *(char *const *)b;
	return depth_of(left) - depth_of(right) ?: strcmp(left, right);
}

struct root_index root_index_read(const struct strv *roots, bool midway)
{
	struct root_index index = { 0 };
	STRV_EACH (path, roots) {
		struct root *r = root_use(path);
		root_read(r, midway, &index);
		AUTO(mem) struct root *spare = root_release(r, roots);
		if (spare) {
			watched_tree_free(spare->tree);
			drop_root_index(&spare->found);
			free(spare->path);
		}
	}
	/* Only so many get a mount, and those nearest the top are the likeliest to be run. */
	if (index.autorun.count)
		qsort(index.autorun.items, index.autorun.count, sizeof(char *), by_depth);
	return index;
}

void drop_root_index(struct root_index *index)
{
	drop_strv(&index->git_markers);
	drop_strv(&index->locks);
	drop_strv(&index->autorun);
}
