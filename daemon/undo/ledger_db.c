/* A ledger's file: its statements and its transactions. */
#include "daemon/undo/ledger_db.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

#include <stdarg.h>

/* A ledger may hold a file's only other copy, so each commit is synced. With a rollback journal,
 * unlike a write-ahead log, new content is written once. */
static const char settings[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL;"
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

void ledger_execute(struct ledger *l, const char *sql)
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
			sqlite3_bind_int(q, at++, va_arg(values, int));
		} else if (*types == 'l') {
			sqlite3_bind_int64(q, at++, va_arg(values, int64_t));
		} else {
			const struct state *state = va_arg(values, const struct state *);
			sqlite3_bind_int64(q, at++, state->mode);
			sqlite3_bind_int(q, at++, state->gap);
			sqlite3_bind_int64(q, at++, state->written_at);
			sqlite3_bind_text(q, at++, state->digest.hex, -1, SQLITE_STATIC);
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

void ledger_strings(struct ledger *l, sqlite3_stmt *take_q, struct strv *out)
{
	while (ledger_row(l, take_q))
		strv_push(out, ledger_column_text(take_q, 0));
}

static const char *borrow_text(sqlite3_stmt *q, int column)
{
	return (const char *)sqlite3_column_text(q, column) ?: "";
}

char *ledger_column_text(sqlite3_stmt *q, int column)
{
	return xstrdup(borrow_text(q, column));
}

struct state ledger_column_state(sqlite3_stmt *q, int column)
{
	struct state state = { .mode = sqlite3_column_int(q, column),
			       .gap = sqlite3_column_int(q, column + 1),
			       .written_at = sqlite3_column_int64(q, column + 2) };
	const char *digest = borrow_text(q, column + 3);
	memcpy(state.digest.hex, digest, strnlen(digest, sizeof(state.digest.hex) - 1));
	return state;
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
	ledger_execute(l, settings);
	ledger_upgrade(l);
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
	ledger_run(l, "DELETE FROM content WHERE refs = 0", "");
	ledger_run(l, "COMMIT", "");
	if (!l->failure.kind)
		return true;
	*e = l->failure;
	ledger_rollback(l);
	return false;
}
