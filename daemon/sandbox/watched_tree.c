/* Hearing of the entries that appear in a tree. */
#include "daemon/sandbox/watched_tree.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <sys/inotify.h>
#include <sys/queue.h>

enum {
	/* A round reads the news and then some directories. An update has only so many rounds,
	 * since a command may go on making directories for ever. */
	ROUND_DIRECTORIES = 64,
	ROUNDS_MAX = 4096,
	MIDWAY_ROUNDS_MAX = 8,
	LISTED_MAX = 4096, /* of `put_off` and of `last` */
};

struct watch {
	int id;
	char path[];
};

struct pending {
	STAILQ_ENTRY(pending) link;
	bool fresh; /* new to the tree, and so read to any depth */
	char path[];
};

struct watched_tree {
	struct watched_tree_rules rules;
	char *root;
	struct stat root_st;
	int inotify, root_id;
	void *watches; /* a search tree, by id */
	size_t watch_count, survey_left;
	bool partial, stopped;
	STAILQ_HEAD(, pending) queue;
	void *queued; /* their paths, as a search tree */
	/* New directories that cannot be watched. A command may still be filling them, so they are
	 * read at the next update that is not midway. */
	struct strv put_off;
	struct strv last; /* those of DESCENT_ENTER_LAST */
};

static int by_path(const void *a, const void *b)
{
	return strcmp(a, b);
}

static int by_id(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Each directory waits only once, or one that is renamed without pause would fill the queue faster
 * than it is read. */
static void enqueue(struct watched_tree *t, const char *path, bool fresh)
{
	char **waiting = tfind(path, &t->queued, by_path);
	if (waiting) {
		OWNER(*waiting, struct pending, path)->fresh |= fresh;
		return;
	}
	if (!fresh && !t->survey_left) {
		t->partial = true;
		return;
	}
	t->survey_left -= !fresh;
	struct pending *p = xalloc(sizeof(*p) + strlen(path) + 1);
	p->fresh = fresh;
	memcpy(p->path, path, strlen(path) + 1);
	STAILQ_INSERT_TAIL(&t->queue, p, link);
	tsearch(p->path, &t->queued, by_path);
}

/* NULL if none waits. The caller frees the result. */
static struct pending *dequeue(struct watched_tree *t)
{
	struct pending *p = STAILQ_FIRST(&t->queue);
	if (p) {
		STAILQ_REMOVE_HEAD(&t->queue, link);
		tdelete(p->path, &t->queued, by_path);
	}
	return p;
}

static void enqueue_all(struct watched_tree *t, struct strv *take_paths, bool fresh)
{
	STRV_EACH (path, take_paths)
		enqueue(t, path, fresh);
	drop_strv(take_paths);
}

static void drop_queue(struct watched_tree *t)
{
	while (!STAILQ_EMPTY(&t->queue))
		free(dequeue(t));
	drop_strv(&t->put_off);
	drop_strv(&t->last);
}

static void forget_watch(struct watched_tree *t, int id)
{
	struct watch **found = tfind(&id, &t->watches, by_id);
	AUTO(mem) struct watch *w = found ? *found : NULL;
	t->watch_count -= w && tdelete(w, &t->watches, by_id);
}

/* Returns the watch's id, or -1. A directory that was moved keeps its id, and gets its new path. */
static int add_watch(struct watched_tree *t, const char *path)
{
	int id = inotify_add_watch(t->inotify, path,
				   IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_DONT_FOLLOW);
	if (id < 0) {
		t->partial |= errno != ENOENT && errno != EACCES && errno != ENOTDIR;
		return -1;
	}
	forget_watch(t, id);
	if (t->watch_count >= t->rules.watches_max) {
		inotify_rm_watch(t->inotify, id);
		t->partial = true;
		return -1;
	}
	struct watch *w = xalloc(sizeof(*w) + strlen(path) + 1);
	w->id = id;
	memcpy(w->path, path, strlen(path) + 1);
	if (!tsearch(w, &t->watches, by_id))
		abort();
	t->watch_count++;
	return id;
}

static void note_entry(struct watched_tree *t, const char *directory, const char *name,
		       bool is_directory, bool fresh)
{
	if (str_eq(name, ".") || str_eq(name, ".."))
		return;
	enum descent descent = t->rules.on_entry(t->rules.data, directory, name, is_directory);
	t->stopped |= descent == DESCENT_STOP;
	if (!is_directory || descent == DESCENT_SKIP || t->stopped)
		return;
	AUTO(mem) char *path = path_join(directory, name);
	if (descent == DESCENT_ENTER_LAST && !fresh && t->last.count < LISTED_MAX)
		strv_add(&t->last, path);
	else
		enqueue(t, path, fresh);
}

/* The root stands for all that there is no room to list. */
static void put_off(struct watched_tree *t, const char *path)
{
	if (t->put_off.count == LISTED_MAX) {
		drop_strv(&t->put_off);
		strv_add(&t->put_off, t->root);
	}
	if (!t->put_off.count || !str_eq(t->put_off.items[0], t->root))
		strv_add(&t->put_off, path);
}

/* It is watched before it is read, so that no entry appears between the two. */
static void read_directory(struct watched_tree *t, const struct pending *p, bool midway)
{
	if (add_watch(t, p->path) < 0 && p->fresh && midway) {
		if (access(p->path, F_OK) == 0)
			put_off(t, p->path);
		return;
	}
	DIR *dir = opendir(p->path);
	if (!dir) {
		t->partial |= errno == EMFILE || errno == ENFILE;
		if (errno == EACCES)
			note_entry(t, p->path, NULL, false, p->fresh);
		return;
	}
	for (struct dirent *entry; !t->stopped && (entry = readdir(dir));) {
		struct stat st = { .st_mode = DTTOIF(entry->d_type) };
		if (entry->d_type == DT_UNKNOWN)
			fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW);
		note_entry(t, p->path, entry->d_name, S_ISDIR(st.st_mode), p->fresh);
	}
	closedir(dir);
}

/* True if the read was short, and so has emptied the kernel's queue. */
static bool take_events(struct watched_tree *t)
{
	char events[32 << 10] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t size = read(t->inotify, events, sizeof(events));
	for (const char *at = events; at < events + size;) {
		const struct inotify_event *event = (const struct inotify_event *)at;
		struct watch **w = tfind(&event->wd, &t->watches, by_id);
		at += sizeof(*event) + event->len;
		if (event->mask & IN_Q_OVERFLOW)
			enqueue(t, t->root, true);
		else if (event->mask & IN_IGNORED)
			forget_watch(t, event->wd);
		else if (w && event->len)
			note_entry(t, (*w)->path, event->name, event->mask & IN_ISDIR, true);
	}
	return size < (ssize_t)sizeof(events) / 2;
}

/* A network file system tells no watch what another machine does, so the entries that matter most,
 * those of the root itself, are also listed whenever its time stamp has changed. */
static void check_root(struct watched_tree *t)
{
	struct stat before = t->root_st;
	if (stat(t->root, &t->root_st) < 0)
		t->root_st = (struct stat){ 0 };
	int id_before = TAKE(t->root_id, add_watch(t, t->root));
	AUTO(strv) struct strv names = { 0 };
	if (t->root_id != id_before || !file_is_same(&before, &t->root_st))
		watched_tree_survey(t);
	else if (!file_stamps_equal(&before, &t->root_st))
		file_list(t->root, &names);
	STRV_EACH (name, &names)
		note_entry(t, t->root, name, false, false);
}

bool watched_tree_update(struct watched_tree *t, bool midway)
{
	t->stopped = false;
	if (t->inotify < 0) /* descriptors may have been short */
		t->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	check_root(t);
	for (int round = 0; round < (midway ? MIDWAY_ROUNDS_MAX : ROUNDS_MAX); round++) {
		if (!midway)
			enqueue_all(t, &t->put_off, true);
		bool heard_all = take_events(t);
		for (int n = 0; n < ROUND_DIRECTORIES && !t->stopped && !STAILQ_EMPTY(&t->queue);
		     n++) {
			AUTO(mem) struct pending *p = dequeue(t);
			read_directory(t, p, midway);
		}
		if (t->stopped) {
			drop_queue(t);
			break;
		}
		if (STAILQ_EMPTY(&t->queue))
			enqueue_all(t, &t->last, false);
		if (heard_all && STAILQ_EMPTY(&t->queue))
			return true;
	}
	return false;
}

void watched_tree_survey(struct watched_tree *t)
{
	t->partial = false;
	t->survey_left = t->rules.survey_max;
	enqueue(t, t->root, false);
}

enum coverage watched_tree_coverage(const struct watched_tree *t)
{
	return t->root_id < 0 ? COVERAGE_NONE : t->partial ? COVERAGE_PART : COVERAGE_WHOLE;
}

int watched_tree_fd(const struct watched_tree *t)
{
	return t->inotify;
}

struct watched_tree *watched_tree_new(const char *root, const struct watched_tree_rules *rules)
{
	struct watched_tree *t = NEW(struct watched_tree);
	*t = (struct watched_tree){ .rules = *rules,
				    .root = xstrdup(root),
				    .inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	STAILQ_INIT(&t->queue);
	return t;
}

void watched_tree_free(struct watched_tree *t)
{
	drop_queue(t);
	tdestroy(t->watches, free);
	drop_fd(&t->inotify);
	free(t->root);
	free(t);
}
