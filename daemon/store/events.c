/* The event log and those who watch it. */
#include "daemon/store/events.h"

#include "common/id.h"
#include "common/text.h"
#include "daemon/format/edit/diff_hunks.h"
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
	text_add_valid(out, data, strlen(data));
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

#define COLUMNS "SELECT seq, session, type, time, data FROM event"
#define EVENTS COLUMNS " WHERE seq > ?"

/* A diff is stored once, as text, and gains its hunks on the way out. */
static void add_stored(struct buf *out, sqlite3_stmt *q)
{
	const char *type = sql_text(q, 2), *text = sql_text(q, 4);
	AUTO(json) json_object *data = NULL;
	if (str_eq(type, "call.finished") && strstr(text, "\"diff\":"))
		data = db_column_json(q, 4);
	if (json_str(data, "diff")) {
		json_set(data, "hunks", diff_hunks(json_str(data, "diff")));
		text = json_text(data, NULL);
	}
	compose(out, sql_text(q, 1), type, sqlite3_column_int64(q, 3), text);
}

#define TRANSCRIPT                                                                                   \
	COLUMNS " WHERE session = ? AND type IN ('message', 'call.finished', 'background.finished'," \
		" 'undo.finished', 'warning', 'turn.finished') AND "

bool events_transcript_page(const char *session, const struct page *p, struct buf *out,
			    struct err *e)
{
	const char *sql = p->newest_first ? TRANSCRIPT "seq < ? ORDER BY seq DESC"
					  : TRANSCRIPT "seq > ? ORDER BY seq";
	return db_page_with(db_query(sql, "si", session, page_bound(p)), add_stored, p, out, e);
}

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
		add_stored(&text, q);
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
