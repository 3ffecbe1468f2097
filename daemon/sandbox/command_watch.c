/* Watching a confined command that can write: when its work is checked, who hears of the result,
 * and the journal from which the next daemon can check it if this one dies. */
#include "daemon/sandbox/command_watch.h"

#include "common/file.h"
#include "common/id.h"
#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/base/host.h"
#include "daemon/base/lane.h"
#include "daemon/sandbox/autorun_hold.h"
#include "daemon/sandbox/change_alarm.h"
#include "daemon/sandbox/git/watch.h"
#include "daemon/sandbox/root_index.h"
#include "daemon/store/events.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

#include <assert.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <uv.h>

#define JOURNALS "git-watch"

enum {
	JOURNAL_MAX = 256 << 20,
	CLOCK_SLACK_S = 2,
	NOTES_MAX = 96,
	/* A check follows a change after a rest, which a quick command never outlasts, and comes at
	 * every tick for what inotify cannot tell. Both grow with the time that the last one took.
	 */
	REST_MS = 5,
	REST_FACTOR = 3,
	TICK_MS = 100,
	TICK_FACTOR = 20,
};

struct command_watch {
	LIST_ENTRY(command_watch) link;
	enum { WATCH_NOTING, WATCH_RESTING, WATCH_CHECKING, WATCH_ENDING } phase;
	bool changed;	    /* there has been news since the last check began */
	bool note_is_stale; /* see forget */
	bool writes_metadata;
	uint64_t rested_at_ms;
	uv_timer_t timer;
	char *session, *workspace, *journal;
	struct strv told;
	const struct command_watch_ops *ops; /* NULL for a dead daemon's */
	void *data;

	/* While a job of this watch is in the lane, the rest is the job's. Once they are noted, the
	 * scope and what git_watch_inherit reads no longer change. */
	struct watch_scope scope;
	struct strv git_sources;
	bool quiet, behind;
	struct git_watch git;
	struct autorun_watch autorun;
	struct watch_notes notes;
	uint64_t worked_ms;
};

static const struct {
	const char *key;
	size_t offset;
} lists[] = {
	{ "roots", offsetof(struct watch_scope, roots) },
	{ "writable", offsetof(struct watch_scope, writable) },
	{ "closed", offsetof(struct watch_scope, closed) },
	{ "stores", offsetof(struct watch_scope, stores) },
};

static LIST_HEAD(, command_watch) watches;

static struct strv *list_of(struct command_watch *w, size_t index)
{
	return (struct strv *)((char *)&w->scope + lists[index].offset);
}

static struct command_watch *watch_new(const char *session)
{
	struct command_watch *w = NEW(struct command_watch);
	w->session = xstrdup(session);
	w->git.scope = w->autorun.scope = &w->scope;
	uv_timer_init(uv_default_loop(), &w->timer);
	uv_unref((uv_handle_t *)&w->timer);
	w->timer.data = w;
	LIST_INSERT_HEAD(&watches, w, link);
	return w;
}

static void watch_on_close(uv_handle_t *timer)
{
	AUTO(mem) struct command_watch *w = timer->data;
	for (size_t i = 0; i < COUNT(lists); i++)
		drop_strv(list_of(w, i));
	drop_git_watch(&w->git);
	drop_autorun_watch(&w->autorun);
	drop_strv(&w->git_sources);
	drop_strv(&w->told);
	free(w->session);
	free(w->workspace);
	free(w->journal);
}

static bool overlap(const struct command_watch *a, const struct command_watch *b)
{
	STRV_EACH (mine, &a->scope.writable)
		STRV_EACH (theirs, &b->scope.writable)
			if (path_within(mine, theirs) || path_within(theirs, mine))
				return a != b;
	return false;
}

/* A note that another lane is taking just now may show what w's command had planted, and can no
 * longer be corrected by inheriting from w. It must be taken again. */
static void forget(struct command_watch *w)
{
	struct command_watch *other;
	LIST_FOREACH (other, &watches, link)
		other->note_is_stale |=
			overlap(w, other) && !str_eq(w->workspace, other->workspace);
	LIST_REMOVE(w, link);
	unlink(w->journal);
	uv_close((uv_handle_t *)&w->timer, watch_on_close);
}

static void warn_session(const char *session, const char *note)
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

/* There is no telling which command wrote a file, so each that could have hears of it. Its session
 * hears at once, since a background command may not end for hours. */
static void tell(const struct command_watch *finder, const char *path, const char *note)
{
	AUTO(strv) struct strv sessions = { 0 };
	struct command_watch *w;
	LIST_FOREACH (w, &watches, link) {
		bool could_have = w->phase != WATCH_NOTING && scope_can_write(&w->scope, path);
		if ((w != finder && !could_have) || w->told.count == NOTES_MAX ||
		    strv_has(&w->told, note))
			continue;
		strv_add(&w->told, note);
		strv_add_once(&sessions, w->session);
		if (w->ops)
			w->ops->on_note(w->data, note);
	}
	STRV_EACH (session, &sessions)
		warn_session(session, note);
}

static void tell_notes(struct command_watch *w)
{
	for (size_t i = 0; i < w->notes.texts.count; i++)
		tell(w, w->notes.paths.items[i], w->notes.texts.items[i]);
	drop_strv(&w->notes.texts);
	drop_strv(&w->notes.paths);
}

static void check(struct command_watch *w, bool midway)
{
	uint64_t began_ns = uv_hrtime();
	AUTO(root_index) struct root_index index = root_index_read(&w->scope.roots, midway);
	git_watch_check(&w->git, &index.git_markers, midway, &w->notes);
	autorun_watch_check(&w->autorun, &index.autorun, &w->notes);
	w->behind = index.behind;
	w->worked_ms = (uv_hrtime() - began_ns) / 1000000;
}

static void check_midway(void *data)
{
	check(data, true);
}

static void check_at_end(void *data)
{
	check(data, false);
}

static void watch_on_timer(uv_timer_t *timer);

static void check_when_rested(struct command_watch *w)
{
	uint64_t now_ms = uv_now(uv_default_loop());
	uv_timer_start(&w->timer, watch_on_timer, w->rested_at_ms - MIN(now_ms, w->rested_at_ms),
		       0);
}

static void watches_on_change(void)
{
	struct command_watch *w;
	LIST_FOREACH (w, &watches, link) {
		w->changed = true;
		if (w->phase == WATCH_RESTING)
			check_when_rested(w);
	}
}

static void rest(struct command_watch *w)
{
	w->phase = WATCH_RESTING;
	w->rested_at_ms = uv_now(uv_default_loop()) + MAX(REST_MS, REST_FACTOR * w->worked_ms);
	if (w->changed || w->behind)
		check_when_rested(w);
	else
		uv_timer_start(&w->timer, watch_on_timer, MAX(TICK_MS, TICK_FACTOR * w->worked_ms),
			       0);
	change_alarm_arm(watches_on_change);
}

static void watch_on_checked(void *data)
{
	struct command_watch *w = data;
	tell_notes(w);
	if (w->phase == WATCH_CHECKING)
		rest(w);
}

static void watch_on_timer(uv_timer_t *timer)
{
	struct command_watch *w = timer->data;
	assert(w->phase == WATCH_RESTING);
	w->phase = WATCH_CHECKING;
	w->changed = false;
	lane_run(w->workspace, check_midway, watch_on_checked, w);
}

/* Paths and files are bytes, which the journal keeps as they are. */
static bool store_journal(struct command_watch *w, struct err *e)
{
	AUTO(json) json_object *head = json_strings("session", w->session);
	json_set_int(head, "since", w->scope.since_ns / SECOND_NS - CLOCK_SLACK_S);
	for (size_t i = 0; i < COUNT(lists); i++) {
		json_object *list = json_set(head, lists[i].key, json_object_new_array());
		STRV_EACH (path, list_of(w, i))
			json_push(list, json_object_new_string(path));
	}
	AUTO(buf) struct buf text = { 0 };
	buf_add_str(&text, json_text(head, NULL));
	text.data[text.size - 1] = ','; /* in place of the closing brace */
	git_watch_encode(&w->git, &text);
	buf_add_char(&text, '}');
	w->journal = xformat("%s/" JOURNALS "/%s", host.dirs.data, id_new("gw").text);
	AUTO(fd) int fd = open(w->journal, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	return (fd >= 0 && file_write_all(fd, text.data, text.size)) ||
	       fail(e, ERR_IO, errno, "cannot note Git's state in %s", w->journal);
}

static void note(void *data)
{
	struct command_watch *w = data;
	struct watch_scope *scope = &w->scope;
	/* What is missing gets no mount, and so is not closed. */
	for (size_t i = scope->closed.count; i-- > 0;)
		if (!policy_covers(&scope->writable, scope->closed.items[i]) ||
		    access(scope->closed.items[i], F_OK) < 0)
			strv_remove(&scope->closed, i);
	scope->since_ns = file_clock_begin();
	AUTO(root_index) struct root_index index = root_index_read(&scope->roots, false);
	git_watch_note(&w->git, &index.git_markers, &w->git_sources, w->quiet);
	autorun_watch_note(&w->autorun, &index.autorun, true);
}

static void watch_on_noted(void *data);

static void start_noting(struct command_watch *w)
{
	w->quiet = true;
	w->note_is_stale = false;
	const struct command_watch *other;
	LIST_FOREACH (other, &watches, link)
		w->quiet &= !overlap(w, other);
	lane_run(w->workspace, note, watch_on_noted, w);
}

static void watch_on_noted(void *data)
{
	struct command_watch *w = data, *other;
	if (w->note_is_stale) {
		drop_git_watch(&w->git);
		drop_autorun_watch(&w->autorun);
		start_noting(w);
		return;
	}
	LIST_FOREACH (other, &watches, link)
		if (other->phase != WATCH_NOTING && overlap(w, other))
			git_watch_inherit(&w->git, &other->git);
	/* On a full disk an ordinary command must still run: it may be the one that makes room. */
	struct err e;
	bool may_run = store_journal(w, &e) || !w->writes_metadata;
	rest(w);
	w->ops->on_ready(w->data, may_run ? NULL : e.msg);
}

struct command_watch *command_watch_begin(const struct resolved_policy *r,
					  const struct sandbox_policy *sent, bool writes_metadata,
					  const struct command_watch_ops *ops, void *data)
{
	struct command_watch *w = watch_new(sent->session);
	w->workspace = xstrdup(sent->workspace);
	w->writes_metadata = writes_metadata;
	w->ops = ops;
	w->data = data;
	strv_extend(&w->scope.roots, r->confinement.writable.items);
	strv_extend(&w->scope.writable, sent->writable.items);
	strv_extend(&w->scope.closed, sent->protected.items);
	strv_extend(&w->scope.closed, sent->hidden.items);
	strv_extend(&w->scope.stores, r->git.stores.items);
	strv_extend(&w->git_sources, r->git.sources.items);
	start_noting(w);
	return w;
}

static void watch_on_ended(void *data)
{
	struct command_watch *w = data;
	tell_notes(w);
	forget(w);
	if (w->ops)
		w->ops->on_end(w->data);
}

/* A check that is under way is in the same lane, and so comes first. */
void command_watch_end(struct command_watch *w)
{
	assert(w->phase == WATCH_RESTING || w->phase == WATCH_CHECKING);
	w->phase = WATCH_ENDING;
	uv_timer_stop(&w->timer);
	lane_run(w->workspace, check_at_end, watch_on_ended, w);
}

/* A journal that is cut short was being written, so its command never started. */
static void recover(const char *journal)
{
	AUTO(buf) struct buf text = { 0 };
	AUTO(json) json_object *record = NULL;
	struct err e;
	if (!file_read(journal, JOURNAL_MAX, &text, &e) ||
	    !json_parse(buf_str(&text), text.size, &record, &e)) {
		unlink(journal);
		return;
	}
	struct command_watch *w = watch_new(json_str(record, "session"));
	w->journal = xstrdup(journal);
	w->scope.since_ns = json_int(record, "since", 0) * SECOND_NS;
	for (size_t i = 0; i < COUNT(lists); i++)
		json_to_strv(json_at(record, lists[i].key), list_of(w, i));
	git_watch_decode(&w->git, record);
	AUTO(root_index) struct root_index index = root_index_read(&w->scope.roots, false);
	autorun_watch_note(&w->autorun, &index.autorun, false);
	check_at_end(w);
	watch_on_ended(w);
}

void command_watch_recover(void)
{
	AUTO(mem) char *directory = path_join(host.dirs.data, JOURNALS);
	mkdir(directory, 0700);
	AUTO(strv) struct strv names = { 0 };
	file_list(directory, &names);
	STRV_EACH (name, &names) {
		AUTO(mem) char *journal = path_join(directory, name);
		recover(journal);
	}
}
