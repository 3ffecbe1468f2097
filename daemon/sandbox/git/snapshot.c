/* Snapshots of what Git runs in one place, and telling whether one is still current.
 *
 * Every file and directory that a snapshot reads is watched first. A write through a memory mapping
 * raises no event, so a file counts as touched as soon as anyone opens it, and a snapshot is kept
 * only if no command was running that could have had one of its files open already. */
#include "daemon/sandbox/git/snapshot.h"

#include "common/file.h"
#include "common/id.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/mutex.h"
#include "daemon/sandbox/change_alarm.h"
#include "daemon/sandbox/git/state.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <search.h>
#include <sys/inotify.h>
#include <sys/vfs.h>

enum {
	WATCHES_MAX = 8192, /* most repositories take three */
	RESET_EVERY_MS = 60 * 1000,
	READS_MAX = 64, /* of one update: more than the kernel queues by default */
	ZFS_MAGIC = 0x2fc12fc1,
	CHANGES = IN_CREATE | IN_DELETE | IN_MOVE | IN_MODIFY | IN_ATTRIB | IN_CLOSE_WRITE |
		  IN_MOVE_SELF,
};

/* The lock is never held while the disk is read. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int inotify = -1;
static _Atomic bool full; /* something has found no room */
static int64_t reset_ms;
static void *kept; /* a search tree of snapshots, by place */
static size_t kept_count;
/* A counter of events stands for the time. */
static _Atomic uint64_t now;
static uint64_t touched_at[WATCHES_MAX], all_touched_at;

static int by_place(const void *a, const void *b)
{
	return strcmp(((const struct git_snapshot *)a)->place,
		      ((const struct git_snapshot *)b)->place);
}

static void release(void *snapshot)
{
	drop_git_snapshot(&(struct git_snapshot *){ snapshot });
}

/* Makes room by forgetting everything. The descriptor keeps its number, since another thread may be
 * adding a watch. */
static void reset(void)
{
	AUTO(fd) int fresh = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	if (inotify < 0)
		inotify = TAKE(fresh, -1);
	else
		dup3(fresh, inotify, O_CLOEXEC);
	change_alarm_add(inotify);
	tdestroy(TAKE(kept, NULL), release);
	kept_count = 0;
	full = false;
	reset_ms = now_ms();
	all_touched_at = ++now;
}

void git_snapshots_update(void)
{
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&lock);
	if (inotify < 0 || (full && now_ms() - reset_ms > RESET_EVERY_MS))
		reset();
	char events[32 << 10] __attribute__((aligned(__alignof__(struct inotify_event))));
	for (int reads = 0; reads < READS_MAX; reads++) {
		ssize_t size = read(inotify, events, sizeof(events));
		if (size <= 0)
			return;
		for (const char *at = events; at < events + size;) {
			const struct inotify_event *event = (const struct inotify_event *)at;
			at += sizeof(*event) + event->len;
			if (event->mask & IN_Q_OVERFLOW)
				all_touched_at = ++now;
			else if (event->wd < WATCHES_MAX)
				touched_at[event->wd] = ++now;
		}
	}
	all_touched_at = ++now;
}

static struct git_snapshot *recall(const char *place, const struct stat *st)
{
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&lock);
	struct git_snapshot key = { .place = (char *)place },
			    **found = tfind(&key, &kept, by_place), *s = found ? *found : NULL;
	bool current = s && file_stamps_equal(&s->st, st) && all_touched_at <= s->taken_at;
	for (size_t i = 0; current && i < s->watch_count; i++)
		current = touched_at[s->watches[i]] <= s->taken_at;
	return current ? git_snapshot_ref(s) : NULL;
}

/* Keeps s if it can be used again. If not, taking it has stopped its watches from hearing of opens,
 * so no other snapshot may rely on them either. */
static void remember(struct git_snapshot *s)
{
	AUTO(mutex) pthread_mutex_t *held = mutex_lock(&lock);
	full |= kept_count == WATCHES_MAX;
	for (size_t i = 0; !s->reusable && i < s->watch_count; i++)
		touched_at[s->watches[i]] = ++now;
	if (!s->reusable || kept_count == WATCHES_MAX)
		return;
	struct git_snapshot **slot = tsearch(s, &kept, by_place);
	if (!slot)
		abort();
	if (*slot == s)
		kept_count++;
	else
		release(*slot);
	*slot = git_snapshot_ref(s);
}

/* This replaces the watch's events, so that the read that follows is not heard as an open. */
static void watch(void *data, const char *path)
{
	struct git_snapshot *s = data;
	int id = inotify_add_watch(inotify, path, CHANGES | IN_DONT_FOLLOW);
	if (id >= WATCHES_MAX) {
		inotify_rm_watch(inotify, id);
		full = true;
	}
	if (id >= 0 && id < WATCHES_MAX)
		*PUSH(s->watches, s->watch_count) = id;
	else if (id >= 0 || errno != ENOENT)
		s->reusable = false;
}

/* On other file systems, another machine can make a change that raises no event here. */
static bool is_local(const char *path)
{
	static const unsigned local[] = { EXT4_SUPER_MAGIC,	XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,
					  F2FS_SUPER_MAGIC,	ZFS_MAGIC,	 TMPFS_MAGIC,
					  OVERLAYFS_SUPER_MAGIC };
	struct statfs fs;
	if (statfs(path, &fs) < 0)
		return false;
	for (size_t i = 0; i < COUNT(local); i++)
		if ((unsigned)fs.f_type == local[i])
			return true;
	return false;
}

static void listen_for_opens(struct git_snapshot *s)
{
	JSON_MEMBERS (name, state, s->states) {
		AUTO(mem) char *path = path_clean(s->place, name);
		if (inotify_add_watch(inotify, path, IN_OPEN | IN_MASK_ADD | IN_DONT_FOLLOW) < 0)
			s->reusable = false;
	}
}

static struct git_snapshot *snapshot_new(const char *place, json_object *take_states)
{
	struct git_snapshot *s = git_snapshot_ref(NEW(struct git_snapshot));
	s->place = xstrdup(place);
	s->states = take_states;
	return s;
}

static void encode(struct git_snapshot *s)
{
	AUTO(json) json_object *name = json_object_new_string(s->place);
	s->encoded = xformat("%s:{\"inode\":%jd,\"states\":%s}", json_text(name, NULL),
			     (intmax_t)s->st.st_ino, json_text(s->states, NULL));
}

struct git_snapshot *git_snapshot_take(const char *place, bool quiet)
{
	struct stat st;
	if (lstat(place, &st) < 0)
		return NULL;
	struct git_snapshot *s = recall(place, &st);
	if (s)
		return s;
	s = snapshot_new(place, json_object_new_object());
	s->st = st;
	s->taken_at = now;
	s->reusable = quiet && is_local(place);
	if (!git_state_of_place(place, S_ISDIR(st.st_mode), s->states, watch, s))
		s->reusable = false;
	if (s->reusable)
		listen_for_opens(s);
	encode(s);
	remember(s);
	return s;
}

struct git_snapshot *git_snapshot_decode(const char *place, json_object *value)
{
	struct git_snapshot *s = snapshot_new(place, json_object_get(json_at(value, "states")));
	s->st.st_ino = json_int(value, "inode", 0);
	return s;
}

struct git_snapshot *git_snapshot_ref(struct git_snapshot *s)
{
	s->refs++;
	return s;
}

void drop_git_snapshot(struct git_snapshot **snapshot)
{
	struct git_snapshot *s = TAKE(*snapshot, NULL);
	if (!s || --s->refs)
		return;
	drop_json(&s->states);
	free(s->watches);
	free(s->encoded);
	free(s->place);
	free(s);
}
