/* Keeping track of every `.git` and `HEAD` under the writable roots. */
#include "daemon/sandbox/watched_tree.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/sandbox/dependency_dirs.h"

#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <sys/epoll.h>
#include <sys/inotify.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <uv.h>

enum {
	/* Watches are shared with the user's editor, so a tree gets few: those nearest its root. */
	WATCHES_MAX = 4096,
	TREES_MAX = 8,
	SOUGHT_MAX = 1024,
	SLICE_DIRECTORIES = 64,
	SLICES_MAX = 4096, /* a command may still be making directories */
};

struct watch {
	int id;
	char *path;
};

struct pending {
	STAILQ_ENTRY(pending) link;
	bool fresh; /* new to the tree, and so read to any depth */
	char path[];
};

struct tree {
	TAILQ_ENTRY(tree) link;
	char *root;
	int inotify, root_id;
	struct watch *watches; /* by id, which only grows */
	size_t watch_count;
	size_t survey_left;
	STAILQ_HEAD(, pending) queue;
	void *queued; /* their paths, as a tree for tsearch */
	/* New directories that cannot be watched. A command may still be filling them, so they are
	 * read when the tree next settles. */
	struct strv put_off;
	/* Dependencies, which a survey reads after the rest, since they would take every watch. */
	struct strv last;
	struct strv markers, sought;
};

/* The least recently used comes first. */
static TAILQ_HEAD(, tree) trees = TAILQ_HEAD_INITIALIZER(trees);
static size_t tree_count;
static git_tree_seeker *seeker;
static bool marker_appeared;

int git_tree_fd(void)
{
	static int epoll = -1;
	if (epoll < 0)
		epoll = epoll_create1(EPOLL_CLOEXEC);
	return epoll;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(a, b);
}

/* Each directory waits only once, or one that is renamed without pause would fill the queue faster
 * than it is read. */
static void enqueue(struct tree *t, const char *path, bool fresh)
{
	char **waiting = tfind(path, &t->queued, compare_paths);
	if (waiting) {
		OWNER(*waiting, struct pending, path)->fresh |= fresh;
		return;
	}
	if (!fresh && !t->survey_left)
		return;
	t->survey_left -= !fresh;
	struct pending *p = xalloc(sizeof(*p) + strlen(path) + 1);
	p->fresh = fresh;
	memcpy(p->path, path, strlen(path) + 1);
	STAILQ_INSERT_TAIL(&t->queue, p, link);
	tsearch(p->path, &t->queued, compare_paths);
}

static void survey(struct tree *t)
{
	t->survey_left = WATCHES_MAX;
	enqueue(t, t->root, false);
}

static int compare_watch(const void *id, const void *watch)
{
	return *(const int *)id - ((const struct watch *)watch)->id;
}

static struct watch *find_watch(const struct tree *t, int id)
{
	return t->watches ? bsearch(&id, t->watches, t->watch_count, sizeof(*t->watches),
				    compare_watch)
			  : NULL;
}

static int watch_id(const struct tree *t, const char *path)
{
	return inotify_add_watch(t->inotify, path,
				 IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_DONT_FOLLOW);
}

/* A directory that was moved keeps its id, and here gets its new path. */
static bool add_watch(struct tree *t, const char *path)
{
	int id = watch_id(t, path);
	struct watch *w = find_watch(t, id);
	if (id < 0)
		return false;
	if (!w && t->watch_count >= 2 * WATCHES_MAX) {
		inotify_rm_watch(t->inotify, id);
		return false;
	}
	if (!w) {
		t->watches = xresize(t->watches, t->watch_count + 1, sizeof(*w));
		for (w = &t->watches[t->watch_count++]; w > t->watches && w[-1].id > id; w--)
			*w = w[-1];
		*w = (struct watch){ .id = id };
	}
	free(w->path);
	w->path = xstrdup(path);
	return true;
}

static void forget_watch(struct tree *t, struct watch *w)
{
	free(w->path);
	memmove(w, w + 1, (t->watches + --t->watch_count - w) * sizeof(*w));
}

static void note_entry(struct tree *t, const char *directory, const char *name, bool is_directory,
		       bool fresh)
{
	if (seeker && t->sought.count < SOUGHT_MAX &&
	    seeker(path_within(directory, t->root) ?: "", name)) {
		AUTO(mem) char *found = path_join(directory, name);
		strv_add_once(&t->sought, found);
	}
	bool marker = strcasecmp(name, ".git") == 0 || (!is_directory && str_eq(name, "HEAD"));
	if (!marker && (!is_directory || str_eq(name, ".") || str_eq(name, "..")))
		return;
	AUTO(mem) char *path = path_join(directory, name);
	marker_appeared |= marker;
	if (marker)
		strv_add_once(&t->markers, path);
	else if (!fresh && t->last.count < WATCHES_MAX && foreign_directory(name, strlen(name)))
		strv_add(&t->last, path);
	else
		enqueue(t, path, fresh);
}

/* The root stands for all that there is no room to list. */
static void put_off(struct tree *t, const char *path)
{
	if (t->put_off.count == WATCHES_MAX) {
		drop_strv(&t->put_off);
		strv_add(&t->put_off, t->root);
	}
	if (!t->put_off.count || !str_eq(t->put_off.items[0], t->root))
		strv_add(&t->put_off, path);
}

static void read_directory(struct tree *t, const struct pending *p, bool settling)
{
	if (!add_watch(t, p->path) && p->fresh && !settling) {
		if (access(p->path, F_OK) == 0)
			put_off(t, p->path);
		return;
	}
	DIR *dir = opendir(p->path);
	/* Git can use a directory that cannot be listed. */
	if (!dir && errno == EACCES)
		note_entry(t, p->path, ".git", false, p->fresh);
	for (struct dirent *entry; dir && (entry = readdir(dir));) {
		struct stat st;
		bool is_directory =
			entry->d_type == DT_DIR ||
			(entry->d_type == DT_UNKNOWN &&
			 fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) == 0 &&
			 S_ISDIR(st.st_mode));
		note_entry(t, p->path, entry->d_name, is_directory, p->fresh);
	}
	if (dir)
		closedir(dir);
}

static void take_event(struct tree *t, const struct inotify_event *event)
{
	struct watch *w = find_watch(t, event->wd);
	if (event->mask & IN_Q_OVERFLOW)
		enqueue(t, t->root, true);
	else if (w && event->mask & IN_IGNORED)
		forget_watch(t, w);
	else if (w && event->len)
		note_entry(t, w->path, event->name, event->mask & IN_ISDIR, true);
}

/* Does one slice of work. True if nothing is left. */
static bool advance(struct tree *t, bool settling)
{
	if (settling) {
		STRV_EACH (path, &t->put_off)
			enqueue(t, path, true);
		drop_strv(&t->put_off);
	}
	char events[32 << 10] __attribute__((aligned(__alignof__(struct inotify_event))));
	ssize_t size = read(t->inotify, events, sizeof(events));
	for (const char *at = events; at < events + size;) {
		const struct inotify_event *event = (const struct inotify_event *)at;
		take_event(t, event);
		at += sizeof(*event) + event->len;
	}
	for (int n = 0; n < SLICE_DIRECTORIES && !STAILQ_EMPTY(&t->queue); n++) {
		AUTO(mem) struct pending *p = STAILQ_FIRST(&t->queue);
		STAILQ_REMOVE_HEAD(&t->queue, link);
		tdelete(p->path, &t->queued, compare_paths);
		read_directory(t, p, settling);
	}
	if (STAILQ_EMPTY(&t->queue)) {
		STRV_EACH (path, &t->last)
			enqueue(t, path, false);
		drop_strv(&t->last);
	}
	return STAILQ_EMPTY(&t->queue) && size < (ssize_t)sizeof(events) / 2;
}

static void evict_one(const struct strv *wanted)
{
	struct tree *t = TAILQ_FIRST(&trees);
	while (t && (strv_has(wanted, t->root) || !STAILQ_EMPTY(&t->queue)))
		t = TAILQ_NEXT(t, link);
	if (!t)
		return;
	TAILQ_REMOVE(&trees, t, link);
	tree_count--;
	for (size_t i = 0; i < t->watch_count; i++)
		free(t->watches[i].path);
	free(t->watches);
	drop_fd(&t->inotify);
	drop_strv(&t->markers);
	drop_strv(&t->sought);
	drop_strv(&t->put_off);
	free(t->root);
	free(t);
}

static struct tree *tree_for(const char *root, const struct strv *wanted)
{
	struct tree *t = TAILQ_FIRST(&trees);
	while (t && !str_eq(t->root, root))
		t = TAILQ_NEXT(t, link);
	if (t) {
		TAILQ_REMOVE(&trees, t, link);
	} else {
		if (tree_count++ >= TREES_MAX)
			evict_one(wanted);
		t = NEW(struct tree);
		t->root = xstrdup(root);
		t->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		epoll_ctl(git_tree_fd(), EPOLL_CTL_ADD, t->inotify,
			  &(struct epoll_event){ .events = EPOLLIN });
		STAILQ_INIT(&t->queue);
	}
	TAILQ_INSERT_TAIL(&trees, t, link);
	return t;
}

/* A root that is new, was replaced or cannot be watched is read from the top. */
static void begin(const struct strv *roots)
{
	STRV_EACH (root, roots) {
		struct tree *t = tree_for(root, roots);
		int id = watch_id(t, root);
		if (id != t->root_id || (id < 0 && STAILQ_EMPTY(&t->queue)))
			survey(t);
		t->root_id = id;
	}
}

static bool advance_all(const struct strv *roots, bool settling)
{
	bool settled = true;
	STRV_EACH (root, roots) {
		struct tree *t = tree_for(root, roots);
		/* It made way for another tree since the last slice. */
		if (!t->root_id)
			begin(roots);
		settled = advance(t, settling) && settled;
	}
	return settled;
}

struct settling {
	uv_idle_t idle;
	const struct strv *roots;
	int slices;
	void (*done)(void *data);
	void *data;
};

static void settling_on_close(uv_handle_t *handle)
{
	free(handle->data);
}

static void settling_on_idle(uv_idle_t *idle)
{
	struct settling *s = idle->data;
	if (!advance_all(s->roots, true) && ++s->slices < SLICES_MAX)
		return;
	uv_close((uv_handle_t *)idle, settling_on_close);
	s->done(s->data);
}

void git_tree_settle(const struct strv *roots, void (*done)(void *data), void *data)
{
	begin(roots);
	if (advance_all(roots, true)) {
		done(data);
		return;
	}
	struct settling *s = NEW(struct settling);
	*s = (struct settling){ .roots = roots, .done = done, .data = data };
	uv_idle_init(uv_default_loop(), &s->idle);
	s->idle.data = s;
	uv_idle_start(&s->idle, settling_on_idle);
}

void git_tree_settle_now(const struct strv *roots)
{
	begin(roots);
	for (int slices = 0; slices < SLICES_MAX && !advance_all(roots, true); slices++) {
	}
}

bool git_tree_follow(bool *found)
{
	bool settled = true;
	struct tree *t;
	TAILQ_FOREACH (t, &trees, link)
		settled = advance(t, false) && settled;
	*found |= TAKE(marker_appeared, false);
	return settled;
}

static void add_remaining(struct strv *known, struct strv *out)
{
	struct stat st;
	for (size_t i = known->count; i-- > 0;)
		if (lstat(known->items[i], &st) < 0 && errno != EACCES)
			strv_remove(known, i);
	strv_extend(out, known->items);
}

void git_tree_markers(const struct strv *roots, struct strv *out)
{
	advance_all(roots, false);
	STRV_EACH (root, roots)
		add_remaining(&tree_for(root, roots)->markers, out);
}

void git_tree_seek(git_tree_seeker *wanted)
{
	seeker = wanted;
}

bool git_tree_sought(const struct strv *roots, struct strv *out)
{
	bool whole = advance_all(roots, false);
	STRV_EACH (root, roots) {
		struct tree *t = tree_for(root, roots);
		add_remaining(&t->sought, out);
		whole = whole && t->survey_left && t->watch_count < 2 * WATCHES_MAX;
	}
	return whole;
}
