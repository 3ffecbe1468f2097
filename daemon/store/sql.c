/* One connection to SQLite. */
#include "daemon/store/sql.h"

#include "common/mem.h"

#include <assert.h>
#include <stdarg.h>

struct prepared {
	const char *text;
	sqlite3_stmt *statement;
};

bool sql_open(struct sql *s, const char *path, const char *vfs, struct err *e)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	*s = (struct sql){ .path = xstrdup(path) };
	return sqlite3_open_v2(path, &s->connection, flags, vfs) == SQLITE_OK ||
	       fail(e, ERR_IO, sqlite3_system_errno(s->connection), "cannot open %s", path);
}

void sql_close(struct sql *s)
{
	while (s->prepared_count)
		sqlite3_finalize(s->prepared[--s->prepared_count].statement);
	sqlite3_close(TAKE(s->connection, NULL));
	free(TAKE(s->prepared, NULL));
	free(TAKE(s->path, NULL));
}

bool sql_check(struct sql *s, int status)
{
	if (s->failure.kind || status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
		return !s->failure.kind;
	/* SQLite knows only ENOSPC as full, and keeps no errno from a failed COMMIT. */
	bool full =
		status == SQLITE_FULL ||
		(status == SQLITE_IOERR && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG));
	s->damaged = status == SQLITE_CORRUPT || status == SQLITE_NOTADB;
	if (full)
		return fail(&s->failure, ERR_FULL, 0,
			    "no space left for %s: the disk is full. Free some, as `zuno session "
			    "prune` does, and try again",
			    s->path);
	return fail(&s->failure, ERR_IO, 0, "the database %s: %s", s->path,
		    sqlite3_errmsg(s->connection));
}

bool sql_report(struct sql *s, struct err *e)
{
	if (!s->failure.kind)
		return true;
	*e = s->failure;
	if (!s->in_transaction)
		s->failure.kind = 0;
	return false;
}

void sql_begin(struct sql *s)
{
	assert(!s->in_transaction);
	s->failure.kind = 0;
	s->in_transaction = true;
	sql_run(s, "BEGIN IMMEDIATE", "");
}

void sql_rollback(struct sql *s)
{
	if (s->connection && !sqlite3_get_autocommit(s->connection))
		sqlite3_exec(s->connection, "ROLLBACK", NULL, NULL, NULL);
	s->in_transaction = false;
}

bool sql_commit(struct sql *s, struct err *e)
{
	assert(s->in_transaction);
	sql_run(s, "COMMIT", "");
	sql_rollback(s);
	return sql_report(s, e);
}

static bool is_doomed(const struct sql *s)
{
	return s->in_transaction && s->failure.kind;
}

static sqlite3_stmt *prepare(struct sql *s, const char *text)
{
	for (size_t i = 0; i < s->prepared_count; i++)
		if (s->prepared[i].text == text)
			return s->prepared[i].statement;
	sqlite3_stmt *q = NULL;
	sql_check(s,
		  sqlite3_prepare_v3(s->connection, text, -1, SQLITE_PREPARE_PERSISTENT, &q, NULL));
	if (q)
		*PUSH(s->prepared, s->prepared_count) = (struct prepared){ text, q };
	return q;
}

static void bind_json(sqlite3_stmt *q, int at, json_object *value)
{
	size_t size = 0;
	const char *text = value ? json_text(value, &size) : NULL;
	sqlite3_bind_text(q, at, text, (int)size, SQLITE_STATIC);
}

sqlite3_stmt *sql_query(struct sql *s, const char *text, const char *types, ...)
{
	sqlite3_stmt *q = is_doomed(s) ? NULL : prepare(s, text);
	assert(!q || strlen(types) >= (size_t)sqlite3_bind_parameter_count(q));
	va_list args;
	va_start(args, types);
	for (int at = 1; q && *types; types++, at++) {
		if (*types == 's')
			sqlite3_bind_text(q, at, va_arg(args, const char *), -1, SQLITE_STATIC);
		else if (*types == 'j')
			bind_json(q, at, va_arg(args, json_object *));
		else if (*types == 'n')
			sqlite3_bind_int(q, at, va_arg(args, int));
		else if (*types == 'i')
			sqlite3_bind_int64(q, at, va_arg(args, int64_t));
		else if (*types == 'd')
			sqlite3_bind_double(q, at, va_arg(args, double));
		else
			sqlite3_bind_pointer(q, at, va_arg(args, struct strv *), "strv", NULL);
	}
	va_end(args);
	return q;
}

bool sql_row(struct sql *s, sqlite3_stmt *q)
{
	int status = q && !is_doomed(s) ? sqlite3_step(q) : SQLITE_DONE;
	if (status == SQLITE_ROW)
		return true;
	sql_check(s, status);
	sqlite3_reset(q);
	return false;
}

void drop_query(sqlite3_stmt **q)
{
	sqlite3_reset(TAKE(*q, NULL));
}

int64_t sql_first(struct sql *s, sqlite3_stmt *take_q)
{
	int64_t value = sql_row(s, take_q) ? sqlite3_column_int64(take_q, 0) : 0;
	sql_check(s, sqlite3_reset(take_q));
	return value;
}

void sql_strings(struct sql *s, sqlite3_stmt *take_q, struct strv *out)
{
	while (sql_row(s, take_q))
		strv_add(out, sql_text(take_q, 0));
}

void sql_execute(struct sql *s, const char *text)
{
	if (!is_doomed(s))
		sql_check(s, sqlite3_exec(s->connection, text, NULL, NULL, NULL));
}

const char *sql_text(sqlite3_stmt *q, int column)
{
	return (const char *)sqlite3_column_text(q, column);
}
