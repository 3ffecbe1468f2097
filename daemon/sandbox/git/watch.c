/* Guarding Git where mounts cannot. */
#include "daemon/sandbox/git/watch.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/sandbox/git/repair.h"
#include "daemon/sandbox/git/state.h"

/* Some file systems stamp files only to the second, or to two. */
enum { CLOCK_SLACK_S = 2 };

static const char absent[] = { STATE_ABSENT, 0 };

/* A path or state is bytes, which must be kept as they are. */
static void set_raw(json_object *object, const char *key, const char *bytes)
{
	json_object_object_add(object, key, json_object_new_string(bytes));
}

static void add_store(struct strv *places, const char *directory)
{
	if (git_repo_is_store(directory))
		strv_add_once(places, directory);
}

/* Takes a snapshot of every `.git` that the command could write, of the metadata that they lead to,
 * and of bare repositories, which Git takes up from any directory that looks like one. */
static void take_snapshots(struct git_watch *into, const struct strv *markers, bool quiet)
{
	AUTO(strv) struct strv places = { 0 };
	strv_extend(&places, into->scope->stores.items);
	STRV_EACH (marker, markers) {
		AUTO(mem) char *holder = str_ends(marker, "/HEAD") ? path_parent(marker) : NULL;
		if (holder)
			add_store(&places, holder);
		else if (!strv_has(&into->scope->stores, marker))
			strv_add(&places, marker);
	}
	git_snapshots_update();
	for (size_t i = 0; i < places.count; i++) {
		const char *place = places.items[i];
		struct git_snapshot *s = scope_can_write(into->scope, place)
						 ? git_snapshot_take(place, quiet)
						 : NULL;
		if (!s)
			continue;
		*PUSH(into->noted, into->count) = s;
		const char *pointer = json_str(s->states, "");
		AUTO(mem) char *target = pointer ? git_state_target(place, pointer) : NULL;
		if (target)
			add_store(&places, target);
		/* The metadata of a linked worktree takes its settings from the main one's. */
		AUTO(mem) char *above = strstr(place, "/worktrees/") ? path_parent(place) : NULL;
		AUTO(mem)
		char *common = above && str_ends(above, "/worktrees") ? path_parent(above) : NULL;
		if (common && git_repo_has_history(common))
			strv_add_once(&places, common);
	}
}

static int by_place(const void *a, const void *b)
{
	return strcmp((*(struct git_snapshot *const *)a)->place,
		      (*(struct git_snapshot *const *)b)->place);
}

static void sort_noted(struct git_watch *w)
{
	if (w->count)
		qsort(w->noted, w->count, sizeof(struct git_snapshot *), by_place);
}

/* What was noted of a place, under its name or, if it has been moved, under another. */
static struct git_snapshot *noted(const struct git_watch *w, const struct git_snapshot *seen)
{
	struct git_snapshot **named = w->count ? bsearch(&seen, w->noted, w->count,
							 sizeof(struct git_snapshot *), by_place)
					       : NULL;
	for (size_t i = 0; !named && i < w->count; i++)
		if (w->noted[i]->st.st_ino == seen->st.st_ino)
			return w->noted[i];
	return named ? *named : NULL;
}

/* A submodule's metadata may have been noted only as part of its superproject's. */
static const char *noted_within(const struct git_watch *w, const char *path)
{
	for (size_t i = 0; i < w->count; i++) {
		const char *name = path_within(path, w->noted[i]->place);
		const char *state = name ? json_str(w->noted[i]->states, name) : NULL;
		if (state)
			return state;
	}
	return absent;
}

void git_watch_inherit(struct git_watch *w, const struct git_watch *earlier)
{
	size_t count = 0;
	for (size_t i = 0; i < w->count; i++) {
		AUTO(git_snapshot) struct git_snapshot *own = w->noted[i];
		struct git_snapshot *trusted =
			scope_can_write(earlier->scope, own->place) ? noted(earlier, own) : own;
		if (trusted)
			w->noted[count++] = git_snapshot_ref(trusted);
	}
	w->count = count;
	sort_noted(w);
}

/* Mounts protect the hooks and included files that exist. They cannot keep a link on the way to one
 * from being replaced, nor a missing one from being made, so those are noted here. */
static void pin_source(struct git_watch *w, const char *source)
{
	for (AUTO(mem) char *at = xstrdup(source); scope_can_write(w->scope, at);
	     *strrchr(at, '/') = 0) {
		AUTO(mem) char *state = git_state_of(at, false);
		AUTO(mem) char *parent = path_parent(at);
		AUTO(mem) char *real_parent = file_real_path(parent);
		AUTO(mem) char *path = path_join(real_parent, path_name(at));
		if (*state == STATE_LINK)
			set_raw(w->pinned, path, state);
	}
	AUTO(mem) char *real = file_real_path(source);
	if (scope_can_write(w->scope, real) && access(real, F_OK) < 0 &&
	    !policy_covers(&w->scope->stores, real))
		set_raw(w->pinned, real, absent);
}

void git_watch_note(struct git_watch *w, const struct strv *markers, const struct strv *sources,
		    bool quiet)
{
	take_snapshots(w, markers, quiet);
	sort_noted(w);
	w->pinned = json_object_new_object();
	STRV_EACH (source, sources)
		pin_source(w, source);
}

/* A new or changed `.git` file is harmless if it leads to metadata that this watch checks as well,
 * or to the workspace's own, and if no other hard link can change it later. */
static bool leads_inside(const struct git_watch *w, const char *marker, const char *state)
{
	AUTO(mem) char *target = git_state_target(marker, state);
	return target && *state != STATE_SHARED_TEXT &&
	       (policy_covers(&w->scope->writable, target) ||
		policy_covers(&w->scope->stores, target));
}

static void check_place(struct git_watch *w, const struct git_snapshot *seen, bool midway,
			struct strv *notes)
{
	const struct git_snapshot *before = noted(w, seen);
	/* One that is older than the command, and only found late, is the user's. */
	bool is_old = seen->st.st_ctim.tv_sec < w->scope->since_ns / SECOND_NS - CLOCK_SLACK_S;
	if (before == seen || (!before && is_old))
		return;
	json_object *states_before = before ? before->states : NULL;
	JSON_MEMBERS (name, state, seen->states) {
		const char *now = json_object_get_string(state);
		AUTO(mem) char *path = path_clean(seen->place, name);
		const char *was = json_str(states_before, name) ?: noted_within(w, path);
		struct git_change change = { path, was, now, &w->scope->roots, midway, &w->kept };
		if (str_eq(was, now) || !scope_can_write(w->scope, path))
			continue;
		if (*name)
			git_repair(&change, notes);
		else if (!leads_inside(w, path, now))
			git_restore(&change, notes);
	}
	const char *config = json_str(states_before, "config");
	if (config && S_ISDIR(seen->st.st_mode) && !json_at(seen->states, "config") &&
	    git_repo_is_store(seen->place)) {
		AUTO(mem) char *path = path_join(seen->place, "config");
		git_restore(&(struct git_change){ path, config, absent, .midway = midway }, notes);
	}
}

/* Names the path that the latest notes are about. */
static void attribute(struct watch_notes *notes, const char *path)
{
	while (notes->paths.count < notes->texts.count)
		strv_add(&notes->paths, path);
}

void git_watch_check(struct git_watch *w, const struct strv *markers, bool midway,
		     struct watch_notes *notes)
{
	AUTO(git_watch) struct git_watch present = { .scope = w->scope };
	take_snapshots(&present, markers, false);
	for (size_t i = 0; i < present.count; i++) {
		/* Places overlap, so once one has been repaired the others are read again. */
		const char *place = present.noted[i]->place;
		if (notes->texts.count)
			git_snapshots_update();
		AUTO(git_snapshot)
		struct git_snapshot *seen = notes->texts.count ? git_snapshot_take(place, false)
							       : git_snapshot_ref(present.noted[i]);
		if (seen)
			check_place(w, seen, midway, &notes->texts);
		attribute(notes, place);
	}
	JSON_MEMBERS (path, pinned, w->pinned) {
		const char *was = json_object_get_string(pinned);
		AUTO(mem) char *now = git_state_of(path, false);
		if (!str_eq(was, now))
			git_restore(&(struct git_change){ path, was, now, .midway = midway },
				    &notes->texts);
		attribute(notes, path);
	}
}

void git_watch_encode(const struct git_watch *w, struct buf *out)
{
	buf_printf(out, "\"pinned\":%s,\"places\":{", json_text(w->pinned, NULL));
	for (size_t i = 0; i < w->count; i++) {
		buf_add_str(out, i ? "," : "");
		buf_add_str(out, w->noted[i]->encoded);
	}
	buf_add_char(out, '}');
}

void git_watch_decode(struct git_watch *w, json_object *journal)
{
	w->pinned = json_object_get(json_at(journal, "pinned"));
	JSON_MEMBERS (place, value, json_at(journal, "places"))
		*PUSH(w->noted, w->count) = git_snapshot_decode(place, value);
	sort_noted(w);
}

void drop_git_watch(struct git_watch *w)
{
	for (size_t i = 0; i < w->count; i++)
		drop_git_snapshot(&w->noted[i]);
	free(w->noted);
	drop_json(&w->pinned);
	drop_strv(&w->kept);
	*w = (struct git_watch){ .scope = w->scope };
}
