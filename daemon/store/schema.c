/* The tables, and bringing a database up to them. */
#include "daemon/store/db.h"

#include "common/mem.h"

/* Step N takes a database from version N to N + 1. A released step never changes. */
static const char *const steps[] = {
	/* `updated` is in microseconds and unique, so that it also serves as a cursor. `turn` is
	 * the prompt whose turn is open. The model sees the messages from `history_start` on. */
	"CREATE TABLE session (id TEXT PRIMARY KEY, parent TEXT, kind TEXT NOT NULL,"
	" directory TEXT NOT NULL, title TEXT, agent TEXT NOT NULL, model TEXT,"
	" created INTEGER NOT NULL, updated INTEGER NOT NULL, archived INTEGER, turn TEXT,"
	" history_start INTEGER NOT NULL DEFAULT 0, context INTEGER NOT NULL DEFAULT 0,"
	" input INTEGER NOT NULL DEFAULT 0, output INTEGER NOT NULL DEFAULT 0,"
	" cache_read INTEGER NOT NULL DEFAULT 0, cache_write INTEGER NOT NULL DEFAULT 0,"
	" reasoning INTEGER NOT NULL DEFAULT 0, cost REAL NOT NULL DEFAULT 0, todos TEXT, goal TEXT);"
	"CREATE INDEX session_recent ON session (archived IS NULL, updated);"
	"CREATE INDEX session_place ON session (directory, archived IS NULL, updated);"
	"CREATE INDEX session_kind ON session (directory, kind, archived IS NULL, updated);"
	"CREATE INDEX session_children ON session (parent) WHERE parent IS NOT NULL;"
	"CREATE INDEX session_open ON session (turn) WHERE turn IS NOT NULL;"

	/* A message is the event that tells of it. AUTOINCREMENT: a cursor is never used twice. */
	"CREATE TABLE event (seq INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT NOT NULL,"
	" type TEXT NOT NULL, time INTEGER NOT NULL, data TEXT NOT NULL);"
	"CREATE INDEX event_session ON event (session);"

	/* `outcome` is NULL while the call is open. */
	"CREATE TABLE call (seq INTEGER PRIMARY KEY, session TEXT NOT NULL, outcome TEXT,"
	" record TEXT NOT NULL);"
	"CREATE INDEX call_session ON call (session);"
	"CREATE INDEX call_open ON call (session) WHERE outcome IS NULL;"

	/* A subagent's request also shows in `root`. `abandoned` is 1 once its asker is gone,
	 * and 2 once the session has gone on to another turn. */
	"CREATE TABLE request (seq INTEGER PRIMARY KEY, id TEXT NOT NULL, kind TEXT NOT NULL,"
	" session TEXT NOT NULL, root TEXT NOT NULL, abandoned INTEGER NOT NULL DEFAULT 0,"
	" response TEXT, body TEXT NOT NULL);"
	"CREATE INDEX request_session ON request (session);"
	"CREATE INDEX request_root ON request (root);"
	"CREATE INDEX request_pending ON request (id) WHERE response IS NULL;"

	/* Messages that are acknowledged, and not yet part of the history. */
	"CREATE TABLE inbox (seq INTEGER PRIMARY KEY, session TEXT NOT NULL, id TEXT NOT NULL,"
	" message TEXT NOT NULL);"

	/* Deleted sessions whose rows and files are still to be removed. */
	"CREATE TABLE doomed (session TEXT PRIMARY KEY) WITHOUT ROWID;",
};

static bool run(const char *sql, struct err *e)
{
	sql_execute(&db, sql);
	return db_check(e) || fail_in(e, "cannot set up the database");
}

bool schema_upgrade(const char *path, struct err *e)
{
	size_t version = db_run("PRAGMA user_version", "");
	if (!db_check(e))
		return e->kind != ERR_FULL &&
		       fail(e, e->kind, 0, "%s. Restore it, or move it away to start afresh",
			    e->msg);
	if (version > COUNT(steps))
		return fail(
			e, ERR_UNSUPPORTED, 0,
			"%s was written by a newer Zuno (format %zu; this one reads up to %zu) and "
			"is left untouched. Upgrade Zuno, or set XDG_DATA_HOME to another place",
			path, version, COUNT(steps));
	/* In this mode a commit syncs nothing; disk.c does that, off the loop. Freed pages are cut
	 * off, so none is wiped. */
	if (!run("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -1024; PRAGMA secure_delete = FAST",
		 e) ||
	    (version == 0 &&
	     !run("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL", e)))
		return false;
	for (; version < COUNT(steps); version++) {
		AUTO(mem)
		char *sql = xformat("BEGIN; %s PRAGMA user_version = %zu; COMMIT", steps[version],
				    version + 1);
		if (!run(sql, e))
			return false;
	}
	return true;
}
