/* A ledger's file: its tables, its statements and its transactions. */
#include "daemon/undo/ledger_db.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <stdarg.h>

enum { FORMAT = 1 };

#define HOLD(id) "UPDATE content SET refs = refs + 1 WHERE id = new." id ";"
#define RELEASE(id) "UPDATE content SET refs = refs - 1 WHERE id = old." id ";"

/* clang-format off */
static const char schema[] =
	"PRAGMA auto_vacuum = FULL; BEGIN;"
	/* The bytes are apart, so that counting references does not rewrite them. */
	"CREATE TABLE content (id INTEGER PRIMARY KEY, digest TEXT UNIQUE, refs INTEGER DEFAULT 0);"
	"CREATE TABLE bytes (id INTEGER PRIMARY KEY, data BLOB);"
	"CREATE TABLE entry (directory TEXT, name TEXT, mode INTEGER, content INTEGER,"
	" stamp INTEGER, racy INTEGER, inode INTEGER, PRIMARY KEY (directory, name)) WITHOUT ROWID;"
	"CREATE INDEX entry_gap ON entry (content) WHERE content < 0;"
	"CREATE TABLE turn (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT,"
	" open INTEGER DEFAULT 1, undone INTEGER DEFAULT 0);"
	"CREATE INDEX turn_session ON turn (session);"
	"CREATE TABLE change (turn INTEGER, path TEXT, old_mode INTEGER, old_content INTEGER,"
	" new_mode INTEGER, new_content INTEGER, secret INTEGER,"
	" PRIMARY KEY (turn, path)) WITHOUT ROWID;"
	"CREATE INDEX change_path ON change (path);"
	"CREATE TABLE gap (turn INTEGER, kind INTEGER, path TEXT,"
	" PRIMARY KEY (turn, kind, path)) WITHOUT ROWID;"

	"CREATE TRIGGER content_unused AFTER UPDATE ON content WHEN new.refs = 0 BEGIN"
	" DELETE FROM bytes WHERE id = new.id; DELETE FROM content WHERE id = new.id; END;"
	"CREATE TRIGGER entry_added AFTER INSERT ON entry BEGIN " HOLD("content") "END;"
	"CREATE TRIGGER entry_changed AFTER UPDATE ON entry WHEN new.content != old.content BEGIN "
	HOLD("content") RELEASE("content") "END;"
	"CREATE TRIGGER entry_removed AFTER DELETE ON entry BEGIN " RELEASE("content") "END;"
	"CREATE TRIGGER change_added AFTER INSERT ON change BEGIN "
	HOLD("old_content") HOLD("new_content") "END;"
	"CREATE TRIGGER change_changed AFTER UPDATE ON change BEGIN "
	HOLD("old_content") HOLD("new_content") RELEASE("old_content") RELEASE("new_content") "END;"
	"CREATE TRIGGER change_removed AFTER DELETE ON change BEGIN "
	RELEASE("old_content") RELEASE("new_content") "END;"
	"CREATE TRIGGER turn_removed AFTER DELETE ON turn BEGIN"
	" DELETE FROM change WHERE turn = old.id; DELETE FROM gap WHERE turn = old.id; END;"
	"PRAGMA user_version = 1; COMMIT";
/* clang-format on */

/* The journal carries a ledger through the daemon's death. Against a loss of power, which could
 * damage it, each content is checked when it is read. */
static const char settings[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF;"
			       "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
			       "PRAGMA journal_size_limit = 1048576";

struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
};

static void remove_files(const char *path)
{
	AUTO(mem) char *journal = xformat("%s-journal", path);
	unlink(path);
	unlink(journal);
}

bool ledger_check(struct ledger *l, int status)
{
	if (l->failure.kind || status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
		return !l->failure.kind;
	bool damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
	if (damaged)
		remove_files(l->path);
	return fail(&l->failure, status == SQLITE_FULL ? ERR_FULL : ERR_IO, 0,
		    "cannot use the checkpoints in %s: %s%s", l->path, sqlite3_errstr(status),
		    damaged ? ". They were discarded" : "");
}

static void execute(struct ledger *l, const char *sql)
{
	if (!l->failure.kind)
		ledger_check(l, sqlite3_exec(l->db, sql, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct ledger *l, const char *sql)
{
	for (size_t i = 0; i < l->prepared_count; i++)
		if (l->prepared[i].sql == sql)
			return l->prepared[i].statement;
	sqlite3_stmt *q = NULL;
	if (ledger_check(l, sqlite3_prepare_v2(l->db, sql, -1, &q, NULL)))
		*PUSH(l->prepared, l->prepared_count) = (struct prepared){ sql, q };
	return q;
}

sqlite3_stmt *ledger_query(struct ledger *l, const char *sql, const char *types, ...)
{
	sqlite3_stmt *q = l->failure.kind ? NULL : prepare(l, sql);
	va_list values;
	va_start(values, types);
	for (int at = 1; q && *types; types++) {
		if (*types == 's') {
			sqlite3_bind_text(q, at++, va_arg(values, const char *), -1, SQLITE_STATIC);
		} else if (*types == 'i') {
			sqlite3_bind_int64(q, at++, va_arg(values, int64_t));
		} else {
			struct state state = va_arg(values, struct state);
			sqlite3_bind_int64(q, at++, state.mode);
			sqlite3_bind_int64(q, at++, state.content);
		}
	}
	va_end(values);
	return q;
}

bool ledger_row(struct ledger *l, sqlite3_stmt *q)
{
	int status = l->failure.kind ? SQLITE_DONE : sqlite3_step(q);
	if (ledger_check(l, status) && status == SQLITE_ROW)
		return true;
	sqlite3_reset(q);
	return false;
}

int64_t ledger_first(struct ledger *l, sqlite3_stmt *take_q)
{
	int64_t value = ledger_row(l, take_q) ? sqlite3_column_int64(take_q, 0) : 0;
	ledger_check(l, sqlite3_reset(take_q));
	return value;
}

bool ledger_open(const char *path, bool create, struct ledger **out, struct err *e)
{
	AUTO(mem) char *directory = path_parent(path);
	if (!create && access(path, F_OK) < 0)
		return fail(e, ERR_NOT_FOUND, 0, "this workspace has no checkpoints");
	if (!file_make_dirs(directory, 0700, e))
		return false;
	struct ledger *l = NEW(struct ledger);
	l->path = xstrdup(path);
	/* The daemon's own lock keeps other processes away, so this file needs none. */
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	ledger_check(l, sqlite3_open_v2(path, &l->db, flags, "unix-none"));
	execute(l, settings);
	int64_t format = ledger_run(l, "PRAGMA user_version", "");
	if (format > FORMAT)
		err_set(&l->failure, ERR_UNSUPPORTED, 0, "%s was written by a newer Zuno", path);
	if (!format)
		execute(l, schema);
	ledger_run(l, "INSERT OR IGNORE INTO gap SELECT id, ?, '' FROM turn WHERE open", "i",
		   (int64_t)GAP_UNFINISHED);
	ledger_run(l, "UPDATE turn SET open = 0 WHERE open", "");
	if (l->failure.kind) {
		*e = l->failure;
		ledger_close(l);
		return false;
	}
	*out = l;
	return true;
}

void ledger_close(struct ledger *l)
{
	while (l->prepared_count)
		sqlite3_finalize(l->prepared[--l->prepared_count].statement);
	sqlite3_close(l->db);
	free(l->prepared);
	free(l->path);
	free(l);
}

void ledger_destroy(struct ledger *l)
{
	AUTO(mem) char *path = xstrdup(l->path);
	ledger_close(l);
	remove_files(path);
}

void ledger_begin(struct ledger *l)
{
	l->room = -1;
	ledger_run(l, "BEGIN", "");
}

bool ledger_failed(const struct ledger *l)
{
	return l->failure.kind;
}

void ledger_rollback(struct ledger *l)
{
	sqlite3_exec(l->db, "ROLLBACK", NULL, NULL, NULL);
	l->failure.kind = 0;
}

bool ledger_commit(struct ledger *l, struct err *e)
{
	ledger_run(l, "COMMIT", "");
	if (!l->failure.kind)
		return true;
	*e = l->failure;
	ledger_rollback(l);
	return false;
}
