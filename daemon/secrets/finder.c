/* Keeping track of the secret files in a tree. */
#include "daemon/secrets/finder.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/format/pattern.h"
#include "daemon/permission/secret_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <search.h>
#include <sys/inotify.h>
#include <sys/param.h>
#include <uv.h>

enum {
	ENTRIES_MAX = 400 * 1000, /* of one walk */
	EVENTS_MAX = 32 << 10,	  /* of one update: more than the kernel queues by default */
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

struct watch {
	int id;
	char path[];
};

struct finder {
	char *root;
	struct stat root_st;
	int inotify;
	void *watches; /* a search tree, by id */
	size_t watches_left;
	bool blind; /* some directory has no watch */
	uint64_t next_walk_ns;
};

static int by_id(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static void forget_watch(struct finder *f, int id)
{
	struct watch **found = tfind(&id, &f->watches, by_id);
	AUTO(mem) struct watch *w = found ? *found : NULL;
	f->watches_left += w && tdelete(w, &f->watches, by_id);
}

/* A directory that was moved keeps its id, and here gets its new path. */
static void add_watch(struct finder *f, const char *path)
{
	const uint32_t events = IN_CREATE | IN_MOVED_TO | IN_ONLYDIR | IN_DONT_FOLLOW;
	int id = f->watches_left ? inotify_add_watch(f->inotify, path, events) : -1;
	if (id < 0) {
		f->blind |= !f->watches_left ||
			    (errno != ENOENT && errno != EACCES && errno != ENOTDIR);
		return;
	}
	forget_watch(f, id);
	struct watch *w = xalloc(sizeof(*w) + strlen(path) + 1);
	w->id = id;
	memcpy(w->path, path, strlen(path) + 1);
	if (!tsearch(w, &f->watches, by_id))
		abort();
	f->watches_left--;
}

static void note_entry(const char *directory, const char *name, bool is_directory,
		       struct strv *directories, struct strv *files)
{
	if (is_directory && (among(skipped, name) || among(". ..", name)))
		return;
	AUTO(mem) char *path = path_join(directory, name);
	if (is_directory ? !among("/proc /sys /dev", path) : secret_file_of(path) != NULL)
		strv_push(is_directory ? directories : files, TAKE(path, NULL));
}

/* Reads the directories and all below them, breadth first. Each is watched before it is read, so
 * that no file is made between the two. */
static void walk(struct finder *f, struct strv *directories, struct strv *files)
{
	size_t entries = 0;
	for (size_t i = 0; i < directories->count && entries < ENTRIES_MAX; i++) {
		const char *path = directories->items[i];
		if (i && str_eq(path, directories->items[i - 1]))
			continue;
		add_watch(f, path);
		DIR *dir = opendir(path);
		for (struct dirent *entry;
		     dir && entries++ < ENTRIES_MAX && (entry = readdir(dir));) {
			struct stat st = { .st_mode = DTTOIF(entry->d_type) };
			if (entry->d_type == DT_UNKNOWN)
				fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW);
			note_entry(path, entry->d_name, S_ISDIR(st.st_mode), directories, files);
		}
		if (dir)
			closedir(dir);
		else
			f->blind |= errno == EMFILE || errno == ENFILE;
	}
}

static size_t watches_allowed(void)
{
	AUTO(buf) struct buf limit = { 0 };
	struct err ignored;
	file_read("/proc/sys/fs/inotify/max_user_watches", 64, &limit, &ignored);
	return MIN(strtoull(buf_str(&limit), NULL, 10) / WATCHES_SHARE, WATCHES_MAX);
}

/* Closing an inotify descriptor takes milliseconds, so it is kept for as long as it can be. */
static void walk_all(struct finder *f, struct strv *files)
{
	uint64_t began = uv_hrtime();
	if (f->inotify < 0) {
		f->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		f->watches_left = f->inotify < 0 ? 0 : watches_allowed();
	}
	f->blind = false;
	AUTO(strv) struct strv directories = { 0 };
	strv_add(&directories, f->root);
	walk(f, &directories, files);
	uint64_t now = uv_hrtime();
	f->next_walk_ns = now - began < QUICK_WALK_NS ? 0 : now + (now - began) * REST_FACTOR;
}

/* False if some were lost. */
static bool take_events(struct finder *f, struct strv *directories, struct strv *files)
{
	char events[32 << 10] __attribute__((aligned(__alignof__(struct inotify_event))));
	bool whole = true;
	size_t count = 0;
	/* A short read has emptied the queue, and whatever comes after it is for the next update.
	 */
	for (ssize_t size = sizeof(events);
	     count < EVENTS_MAX && size > (ssize_t)sizeof(events) / 2;) {
		size = read(f->inotify, events, sizeof(events));
		for (const char *at = events; at < events + size; count++) {
			const struct inotify_event *event = (const struct inotify_event *)at;
			struct watch **w = tfind(&event->wd, &f->watches, by_id);
			at += sizeof(*event) + event->len;
			whole &= !(event->mask & IN_Q_OVERFLOW);
			if (event->mask & IN_IGNORED)
				forget_watch(f, event->wd);
			else if (w && event->len)
				note_entry((*w)->path, event->name, event->mask & IN_ISDIR,
					   directories, files);
		}
	}
	return whole;
}

void finder_update(struct finder *f, struct strv *out)
{
	AUTO(strv) struct strv directories = { 0 };
	struct stat before = f->root_st;
	if (stat(f->root, &f->root_st) < 0)
		f->root_st = (struct stat){ 0 };
	bool whole = take_events(f, &directories, out) && file_is_same(&before, &f->root_st);
	if (!whole || (f->blind && uv_hrtime() >= f->next_walk_ns)) {
		walk_all(f, out);
		return;
	}
	/* A network file system tells no watch what another machine does. */
	if (!file_stamps_equal(&before, &f->root_st)) {
		AUTO(strv) struct strv names = { 0 };
		file_list(f->root, &names);
		STRV_EACH (name, &names)
			note_entry(f->root, name, false, &directories, out);
	}
	strv_sort(&directories); /* one that has moved to and fro is read once */
	walk(f, &directories, out);
}

struct finder *finder_new(const char *root)
{
	struct finder *f = NEW(struct finder);
	*f = (struct finder){ .root = xstrdup(root), .inotify = -1 };
	return f;
}

void finder_free(struct finder *f)
{
	tdestroy(f->watches, free);
	drop_fd(&f->inotify);
	free(f->root);
	free(f);
}
