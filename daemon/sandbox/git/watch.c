/* Guarding Git where mounts cannot. */
#include "daemon/sandbox/git/watch.h"

#include "common/file.h"
#include "common/id.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/host.h"
#include "daemon/sandbox/autorun_hold.h"
#include "daemon/sandbox/git/alarm.h"
#include "daemon/sandbox/git/repair.h"
#include "daemon/sandbox/git/state.h"
#include "daemon/sandbox/policy.h"
#include "daemon/sandbox/watched_tree.h"
#include "daemon/store/events.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

#include <fcntl.h>
#include <sys/queue.h>
#include <sys/stat.h>

#define JOURNALS "git-watch"
enum { JOURNAL_MAX = 256 << 20, CLOCK_SLACK_S = 2, NOTES_MAX = 64 };

struct git_watch {
	LIST_ENTRY(git_watch) link;
	char *journal; /* holds `record`, for the next daemon if this one dies */
	/* {session, since, roots, writable, closed, stores, places, pinned}. `places` maps each
	 * `.git` and metadata directory to {inode, states}; `pinned` maps a path to the state that
	 * it keeps. */
	json_object *record;
	struct strv roots;    /* where the command has files to work on */
	struct strv writable; /* those, and metadata elsewhere */
	struct strv closed;   /* read-only or hidden within them */
	struct strv stores;   /* the workspace's own metadata */
	struct strv notes;    /* of what has been set aside so far */
	struct strv kept;     /* as in struct git_change */
	void (*done)(void *data, const struct strv *notes);
	void *data;
};

static const struct {
	const char *key;
	size_t offset;
} lists[] = {
	{ "roots", offsetof(struct git_watch, roots) },
	{ "writable", offsetof(struct git_watch, writable) },
	{ "closed", offsetof(struct git_watch, closed) },
	{ "stores", offsetof(struct git_watch, stores) },
};

static LIST_HEAD(, git_watch) running;
static const char absent[] = { STATE_ABSENT, 0 };

static struct strv *list_of(struct git_watch *w, size_t index)
{
	return (struct strv *)((char *)w + lists[index].offset);
}

/* Paths and files are bytes, which must be kept as they are. */
static void set_raw(json_object *object, const char *key, const char *bytes)
{
	json_object_object_add(object, key, json_object_new_string(bytes));
}

static bool could_write(const struct git_watch *w, const char *path)
{
	return policy_depth(&w->writable, path) > policy_depth(&w->closed, path);
}

static void add_store(struct strv *places, const char *directory)
{
	if (git_repo_is_store(directory))
		strv_add_once(places, directory);
}

/* Every `.git` that the command could write, the metadata that they lead to, and bare
 * repositories, which Git takes up from any directory that looks like one. */
static void find_places(const struct git_watch *w, bool midway, struct strv *out)
{
	AUTO(strv) struct strv markers = { 0 }, found = { 0 };
	strv_extend(&found, w->stores.items);
	git_tree_markers(&w->roots, &markers);
	STRV_EACH (marker, &markers) {
		AUTO(mem) char *holder = path_parent(marker);
		if (!str_ends(marker, "/HEAD")) {
			strv_add_once(&found, marker);
			continue;
		}
		if (midway)
			git_alarm_watch(holder);
		add_store(&found, holder);
	}
	for (size_t i = 0; i < found.count; i++) {
		const char *place = found.items[i];
		if (!could_write(w, place))
			continue;
		if (midway)
			git_alarm_watch(place);
		AUTO(mem) char *above = path_parent(place);
		strv_add(out, place);
		AUTO(mem) char *state = git_state_of(place, true);
		AUTO(mem) char *target = git_state_target(place, state);
		AUTO(mem) char *common = path_parent(above);
		if (target)
			add_store(&found, target);
		if (str_ends(above, "/worktrees") && git_repo_has_history(common))
			strv_add_once(&found, common);
	}
}

/* A directory's entries by their names; a file or link as the entry "". NULL if nothing is there.
 */
static json_object *look_at(const char *place, bool midway, struct stat *st)
{
	if (lstat(place, st) < 0)
		return NULL;
	json_object *seen = json_object_new_object();
	json_set_int(seen, "inode", (int64_t)st->st_ino);
	json_object *states = json_set(seen, "states", json_object_new_object());
	AUTO(mem) char *state = S_ISDIR(st->st_mode) ? NULL : git_state_of(place, true);
	if (state)
		set_raw(states, "", state);
	else
		git_state_of_store(place, states, midway ? git_alarm_watch : NULL);
	return seen;
}

/* What was noted of a place, under its name or, if it has been moved, under another. */
static json_object *noted(const struct git_watch *w, const char *place, const struct stat *st)
{
	json_object *places = json_at(w->record, "places"), *entry = json_at(places, place);
	JSON_MEMBERS (name, other, places)
		if (!entry && json_int(other, "inode", 0) == (int64_t)st->st_ino)
			entry = other;
	return entry;
}

/* A submodule's metadata may have been noted only as part of its superproject's. */
static const char *noted_within(const struct git_watch *w, const char *path)
{
	JSON_MEMBERS (place, entry, json_at(w->record, "places")) {
		const char *name = path_within(path, place);
		const char *state = name ? json_str(json_at(entry, "states"), name) : NULL;
		if (state)
			return state;
	}
	return absent;
}

/* Where a running command could have planted something already, its note is the one to trust. */
static const struct git_watch *earlier_watch(const char *path)
{
	const struct git_watch *w;
	LIST_FOREACH (w, &running, link)
		if (could_write(w, path))
			break;
	return w;
}

static void note_places(struct git_watch *w)
{
	json_object *places = json_set(w->record, "places", json_object_new_object());
	AUTO(strv) struct strv found = { 0 };
	find_places(w, false, &found);
	STRV_EACH (place, &found) {
		struct stat st;
		AUTO(json) json_object *seen = look_at(place, false, &st);
		const struct git_watch *earlier = seen ? earlier_watch(place) : NULL;
		json_object *trusted = earlier ? noted(earlier, place, &st) : seen;
		if (trusted)
			json_set(places, place, json_object_get(trusted));
	}
}

/* A mount can hold neither a link on the way to one of Git's sources, nor one that is missing. */
static void pin_source(struct git_watch *w, json_object *pinned, const char *source)
{
	for (AUTO(mem) char *at = xstrdup(source); could_write(w, at); *strrchr(at, '/') = 0) {
		AUTO(mem) char *state = git_state_of(at, false);
		AUTO(mem) char *parent = path_parent(at);
		AUTO(mem) char *real_parent = file_real_path(parent);
		AUTO(mem) char *path = path_join(real_parent, path_name(at));
		if (*state == STATE_LINK)
			set_raw(pinned, path, state);
	}
	AUTO(mem) char *real = file_real_path(source);
	if (could_write(w, real) && access(real, F_OK) < 0 && !policy_covers(&w->stores, real))
		set_raw(pinned, real, absent);
}

static bool store_journal(struct git_watch *w, struct err *e)
{
	for (size_t i = 0; i < COUNT(lists); i++) {
		json_object *list = json_set(w->record, lists[i].key, json_object_new_array());
		STRV_EACH (path, list_of(w, i))
			json_push(list, json_object_new_string(path));
	}
	w->journal = xformat("%s/" JOURNALS "/%s", host.dirs.data, id_new("gw").text);
	size_t size = 0;
	const char *text = json_text(w->record, &size);
	AUTO(fd) int fd = open(w->journal, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return (fd >= 0 && file_write_all(fd, text, size)) ||
	       fail(e, ERR_IO, errno, "cannot note Git's state in %s", w->journal);
}

static void add_existing(struct git_watch *w, const struct strv *paths)
{
	STRV_EACH (path, paths)
		if (policy_covers(&w->writable, path) && access(path, F_OK) == 0)
			strv_add(&w->closed, path);
}

static void watch_free(struct git_watch *w)
{
	unlink(w->journal);
	free(w->journal);
	for (size_t i = 0; i < COUNT(lists); i++)
		drop_strv(list_of(w, i));
	drop_strv(&w->notes);
	drop_strv(&w->kept);
	drop_json(&w->record);
	free(w);
}

static void check_running(void);

struct git_watch *git_watch_begin(const struct resolved_policy *r,
				  const struct sandbox_policy *sent, bool writes_metadata,
				  struct err *e)
{
	struct git_watch *w = NEW(struct git_watch);
	w->record = json_strings("session", sent->session);
	json_set_int(w->record, "since", now_ms() / 1000 - CLOCK_SLACK_S);
	strv_extend(&w->roots, r->confinement.writable.items);
	strv_extend(&w->writable, sent->writable.items);
	strv_extend(&w->stores, r->git.stores.items);
	add_existing(w, &sent->protected);
	add_existing(w, &sent->hidden);
	note_places(w);
	json_object *pinned = json_set(w->record, "pinned", json_object_new_object());
	STRV_EACH (source, &r->git.sources)
		pin_source(w, pinned, source);

	/* On a full disk an ordinary command must still run: it may be the one that makes room. */
	if (!store_journal(w, e) && writes_metadata) {
		watch_free(w);
		return NULL;
	}
	LIST_INSERT_HEAD(&running, w, link);
	git_alarm_start(check_running);
	return w;
}

/* A `.git` file may lead to what is checked here too, or to what the command could not write. */
static bool leads_inside(const struct git_watch *w, const char *marker, const char *state)
{
	AUTO(mem) char *target = git_state_target(marker, state);
	return target && *state != STATE_SHARED_TEXT &&
	       (policy_covers(&w->writable, target) || policy_covers(&w->stores, target));
}

void git_watch_tell(const char *session, const char *note)
{
	log_line(LOG_WARNING, "%s", note);
	AUTO(stored_session) struct stored_session stored = { 0 };
	AUTO(json) json_object *warning = json_strings("message", note);
	struct err e;
	if (!sessions_get(session, &stored, &e))
		return;
	store_begin();
	event_append(session, "warning", warning);
	if (!store_commit(&e))
		log_line(LOG_ERR, "%s", e.msg);
}

static void check_place(struct git_watch *w, const char *place, bool midway, struct strv *notes)
{
	struct stat st;
	AUTO(json) json_object *seen = look_at(place, midway, &st);
	json_object *before = seen ? noted(w, place, &st) : NULL;
	/* One that is old, and only found late, is the user's. */
	if (!seen || (!before && st.st_ctim.tv_sec < json_int(w->record, "since", 0)))
		return;
	JSON_MEMBERS (name, state, json_at(seen, "states")) {
		const char *now = json_object_get_string(state);
		AUTO(mem) char *path = path_clean(place, name);
		const char *was =
			json_str(json_at(before, "states"), name) ?: noted_within(w, path);
		struct git_change change = { path, was, now, &w->roots, midway, &w->kept };
		if (str_eq(was, now) || !could_write(w, path))
			continue;
		if (*name)
			git_repair(&change, notes);
		else if (!leads_inside(w, path, now))
			git_restore(&change, notes);
	}
	const char *config = json_str(json_at(before, "states"), "config");
	if (config && S_ISDIR(st.st_mode) && !json_at(json_at(seen, "states"), "config") &&
	    git_repo_is_store(place)) {
		AUTO(mem) char *path = path_join(place, "config");
		git_restore(&(struct git_change){ path, config, absent, .midway = midway }, notes);
	}
}

static void check_pinned(const char *path, const char *state, bool midway, struct strv *notes)
{
	/* A directory on the way may be missing too, or be replaced. */
	for (AUTO(mem) char *at = xstrdup(path); midway && *at; *strrchr(at, '/') = 0) {
		git_alarm_watch(at);
		if (!str_eq(at, path) && access(at, F_OK) == 0)
			break;
	}
	AUTO(mem) char *now = git_state_of(path, false);
	if (!str_eq(now, state))
		git_restore(&(struct git_change){ path, state, now, .midway = midway }, notes);
}

/* There is no telling which command wrote a file, so each that could have hears of it. Its session
 * hears at once, since a background command may not end for hours. */
static void share(const char *path, struct strv *notes, bool midway)
{
	STRV_EACH (note, notes) {
		AUTO(strv) struct strv told = { 0 };
		struct git_watch *w;
		LIST_FOREACH (w, &running, link) {
			const char *session = json_str(w->record, "session");
			if (!could_write(w, path) || w->notes.count == NOTES_MAX)
				continue;
			strv_add(&w->notes, note);
			if (midway && !strv_has(&told, session))
				git_watch_tell(session, note);
			strv_add(&told, session);
		}
	}
	drop_strv(notes);
}

static void check(struct git_watch *w, bool midway)
{
	AUTO(strv) struct strv places = { 0 }, notes = { 0 };
	find_places(w, midway, &places);
	STRV_EACH (place, &places) {
		check_place(w, place, midway, &notes);
		share(place, &notes, midway);
	}
	JSON_MEMBERS (path, state, json_at(w->record, "pinned")) {
		check_pinned(path, json_object_get_string(state), midway, &notes);
		share(path, &notes, midway);
	}
}

static void check_running(void)
{
	struct git_watch *w;
	LIST_FOREACH (w, &running, link)
		check(w, true);
}

void git_watch_cancel(struct git_watch *w)
{
	LIST_REMOVE(w, link);
	watch_free(w);
	if (LIST_EMPTY(&running))
		git_alarm_stop();
}

static void watch_on_settled(void *data)
{
	struct git_watch *w = data, ended = *w;
	check(w, false);
	AUTO(strv) struct strv notes = TAKE(w->notes, (struct strv){ 0 });
	git_watch_cancel(w);
	ended.done(ended.data, &notes);
}

void git_watch_end(struct git_watch *w, void (*done)(void *data, const struct strv *notes),
		   void *data)
{
	w->done = done;
	w->data = data;
	git_tree_settle(&w->roots, watch_on_settled, w);
}

/* A journal that is cut short was being written, so its command never started. */
static void recover(char *take_journal)
{
	struct git_watch *w = NEW(struct git_watch);
	w->journal = take_journal;
	AUTO(buf) struct buf text = { 0 };
	struct err e;
	LIST_INSERT_HEAD(&running, w, link);
	if (file_read(w->journal, JOURNAL_MAX, &text, &e) &&
	    json_parse(buf_str(&text), text.size, &w->record, &e)) {
		for (size_t i = 0; i < COUNT(lists); i++)
			json_to_strv(json_at(w->record, lists[i].key), list_of(w, i));
		git_tree_settle_now(&w->roots);
		check(w, false);
		autorun_recover(json_str(w->record, "session"), &w->roots, &w->closed,
				json_int(w->record, "since", 0));
	}
	STRV_EACH (note, &w->notes)
		git_watch_tell(json_str(w->record, "session"), note);
	LIST_REMOVE(w, link);
	watch_free(w);
}

void git_watch_recover(void)
{
	AUTO(mem) char *directory = path_join(host.dirs.data, JOURNALS);
	mkdir(directory, 0700);
	AUTO(strv) struct strv names = { 0 };
	file_list(directory, &names);
	STRV_EACH (name, &names)
		recover(path_join(directory, name));
}
