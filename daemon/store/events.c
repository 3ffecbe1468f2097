/* The event log and those who watch it. */
#include "daemon/store/events.h"

#include "common/id.h"
#include "daemon/store/db.h"

#include <inttypes.h>

static LIST_HEAD(, event_watcher) watchers;
static struct strv appended; /* the sessions that the open transaction has written to */
static bool urgent;

/* Types and session ids are ours, and need no escaping. */
static void compose(struct buf *out, const char *session, const char *type, int64_t time,
		    const char *data)
{
	buf_printf(out,
		   "{\"type\":\"%s\",\"sessionID\":\"%s\",\"time\":%" PRId64 ",\"data\":", type,
		   session, time);
	buf_add_str(out, data);
	buf_add_char(out, '}');
}

int64_t event_append(const char *session, const char *type, json_object *data)
{
	db_run("INSERT INTO event (session, type, time, data) VALUES (?, ?, ?, ?)", "ssij", session,
	       type, now_ms(), data);
	strv_add_once(&appended, session);
	urgent |= !str_eq(type, "message") && !str_after(type, "call.");
	return sqlite3_last_insert_rowid(db.connection);
}

void events_after_transaction(bool committed)
{
	AUTO(strv) struct strv sessions = TAKE(appended, (struct strv){ 0 });
	bool routine = !TAKE(urgent, false);
	if (!committed || !sessions.count)
		return;
	for (struct event_watcher *w = LIST_FIRST(&watchers), *next; w; w = next) {
		next = LIST_NEXT(w, link);
		if (!w->session || strv_has(&sessions, w->session))
			w->on_append(w, routine);
	}
}

void event_preview(const char *session, const char *type, json_object *data)
{
	AUTO(buf) struct buf text = { 0 };
	for (struct event_watcher *w = LIST_FIRST(&watchers), *next; w; w = next) {
		next = LIST_NEXT(w, link);
		if (w->session && !str_eq(w->session, session))
			continue;
		if (!text.size)
			compose(&text, session, type, now_ms(), json_text(data, NULL));
		w->on_preview(w, &(struct event){ 0, session, type, text.data, text.size });
	}
}

int64_t event_head(void)
{
	return db_run("SELECT seq FROM sqlite_sequence WHERE name = 'event'", "");
}

#define EVENTS "SELECT seq, session, type, time, data FROM event WHERE seq > ?"

int64_t event_before_last(const char *session, int64_t count)
{
	return db_run("SELECT seq FROM event WHERE session = ? ORDER BY seq DESC LIMIT 1 OFFSET ?",
		      "si", session, count);
}

bool event_read(const char *session, int64_t after,
		bool (*each)(void *data, const struct event *event), void *data, struct err *e)
{
	AUTO(query)
	sqlite3_stmt *q =
		session ? db_query(EVENTS " AND session = ? ORDER BY seq", "is", after, session)
			: db_query(EVENTS " ORDER BY seq", "i", after);
	AUTO(buf) struct buf text = { 0 };
	while (db_row(q)) {
		buf_cut(&text, 0);
		compose(&text, sql_text(q, 1), sql_text(q, 2), sqlite3_column_int64(q, 3),
			sql_text(q, 4));
		if (!each(data, &(struct event){ sqlite3_column_int64(q, 0), sql_text(q, 1),
						 sql_text(q, 2), text.data, text.size }))
			break;
	}
	return db_check(e);
}

void event_watch(struct event_watcher *w)
{
	LIST_INSERT_HEAD(&watchers, w, link);
}

void event_unwatch(struct event_watcher *w)
{
	LIST_REMOVE(w, link);
}

bool event_watched(const char *session)
{
	struct event_watcher *w;
	LIST_FOREACH (w, &watchers, link)
		if (str_eq(w->session, session))
			break;
	return w;
}
