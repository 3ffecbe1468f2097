/* The connection, its statements and its transactions. */
#include "daemon/store/db.h"

#include "common/log.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"

#include <inttypes.h>
#include <stdarg.h>

sqlite3 *db;

static struct prepared {
	const char *sql;
	sqlite3_stmt *statement;
} * prepared;
static size_t prepared_count;
static unsigned depth;
static struct err failure;
static void (*commit_failed)(void);

static void note_full(void)
{
	err_set(&failure, ERR_FULL, 0,
		"no space left for %s: the disk is full. Free some, as `zuno session prune` does, "
		"and try again",
		sqlite3_db_filename(db, "main"));
}

static void note_failure(void)
{
	/* SQLite knows only ENOSPC as full, and keeps no errno from a failed COMMIT. */
	int sys = errno, code = sqlite3_errcode(db);
	if (failure.kind)
		return;
	if (code == SQLITE_FULL ||
	    (code == SQLITE_IOERR && (sys == ENOSPC || sys == EDQUOT || sys == EFBIG)))
		note_full();
	else
		err_set(&failure, ERR_IO, 0, "the database %s: %s", sqlite3_db_filename(db, "main"),
			sqlite3_errmsg(db));
}

bool db_check(struct err *e)
{
	if (!failure.kind)
		return true;
	*e = failure;
	if (!depth)
		failure.kind = 0;
	return false;
}

static sqlite3_stmt *prepare(const char *sql)
{
	for (size_t i = 0; i < prepared_count; i++)
		if (prepared[i].sql == sql)
			return prepared[i].statement;
	sqlite3_stmt *q = NULL;
	if (sqlite3_prepare_v3(db, sql, -1, SQLITE_PREPARE_PERSISTENT, &q, NULL) == SQLITE_OK)
		*PUSH(prepared, prepared_count) = (struct prepared){ sql, q };
	else
		note_failure();
	return q;
}

static void bind_json(sqlite3_stmt *q, int at, json_object *value)
{
	size_t size = 0;
	const char *text = value ? json_text(value, &size) : NULL;
	sqlite3_bind_text(q, at, text, (int)size, SQLITE_STATIC);
}

sqlite3_stmt *db_query(const char *sql, const char *types, ...)
{
	/* SQLite may have rolled a failed transaction back: what follows would commit alone. */
	sqlite3_stmt *q = depth && failure.kind ? NULL : prepare(sql);
	va_list args;
	va_start(args, types);
	for (int at = 1; q && *types; types++, at++) {
		if (*types == 's')
			sqlite3_bind_text(q, at, va_arg(args, const char *), -1, SQLITE_STATIC);
		else if (*types == 'j')
			bind_json(q, at, va_arg(args, json_object *));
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

void drop_query(sqlite3_stmt **q)
{
	if (*q && sqlite3_stmt_busy(*q) && sqlite3_reset(*q) != SQLITE_OK)
		note_failure();
	sqlite3_reset(TAKE(*q, NULL));
}

bool db_row(sqlite3_stmt *q)
{
	int result = q ? sqlite3_step(q) : SQLITE_DONE;
	if (result != SQLITE_ROW && result != SQLITE_DONE)
		note_failure();
	return result == SQLITE_ROW;
}

const char *db_text(sqlite3_stmt *q, int column)
{
	return (const char *)sqlite3_column_text(q, column);
}

json_object *db_column_json(sqlite3_stmt *q, int column)
{
	const char *text = db_text(q, column);
	json_object *value = NULL;
	if (text && !json_parse(text, sqlite3_column_bytes(q, column), &value, &failure))
		err_add_context(&failure, "a damaged row in %s", sqlite3_db_filename(db, "main"));
	return value;
}

int64_t db_first_int(sqlite3_stmt *take_q)
{
	AUTO(query) sqlite3_stmt *q = take_q;
	return db_row(q) ? sqlite3_column_int64(q, 0) : 0;
}

json_object *db_first_json(sqlite3_stmt *take_q)
{
	AUTO(query) sqlite3_stmt *q = take_q;
	return db_row(q) ? db_column_json(q, 0) : NULL;
}

bool db_page(sqlite3_stmt *take_q, const struct page *p, struct buf *out, struct err *e)
{
	AUTO(query) sqlite3_stmt *q = take_q;
	int64_t rows = 0, cursor = 0;
	bool more;
	buf_add_str(out, "{\"data\":[");
	while ((more = db_row(q)) && rows < p->rows && out->size < PAGE_BYTES) {
		cursor = sqlite3_column_int64(q, 0);
		buf_add_str(out, rows++ ? "," : "");
		const char *row = db_text(q, 1);
		text_add_valid(out, row, sqlite3_column_bytes(q, 1));
	}
	buf_printf(out, more ? "],\"next\":\"%" PRId64 "\"}" : "],\"next\":null}", cursor);
	return db_check(e);
}

bool db_strings(sqlite3_stmt *take_q, struct strv *out, struct err *e)
{
	AUTO(query) sqlite3_stmt *q = take_q;
	while (db_row(q))
		strv_add(out, db_text(q, 0));
	return db_check(e);
}

void store_begin(void)
{
	struct err problem;
	bool usable = depth || store_check(&problem);
	if (depth++)
		return;
	failure = usable ? (struct err){ 0 } : problem;
	db_run("BEGIN IMMEDIATE", "");
}

bool store_commit(struct err *e)
{
	if (depth == 1 && !failure.kind && !disk_before_commit())
		note_full();
	if (depth == 1)
		db_run("COMMIT", "");
	if (--depth)
		return db_check(e);
	if (!sqlite3_get_autocommit(db))
		db_run("ROLLBACK", "");
	bool committed = db_check(e);
	events_after_transaction(committed);
	disk_after_commit();
	if (!committed && commit_failed)
		commit_failed();
	return committed;
}

void store_watch_failures(void (*on_failure)(void))
{
	commit_failed = on_failure;
}

bool store_commit_or_log(void)
{
	struct err e;
	if (store_commit(&e))
		return true;
	log_line(LOG_ERR, "%s", e.msg);
	return false;
}

/* within(directory, roots): whether it lies under one of them, or there are no roots at all. */
static void sql_within(sqlite3_context *context, UNUSED int count, sqlite3_value **args)
{
	const struct strv *roots = sqlite3_value_pointer(args[1], "strv");
	bool found = !roots;
	for (size_t i = 0; !found && i < roots->count; i++)
		found = path_within((const char *)sqlite3_value_text(args[0]), roots->items[i]);
	sqlite3_result_int(context, found);
}

bool db_connect(const char *path, struct err *e)
{
	int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
	if (sqlite3_open_v2(path, &db, flags, NULL) != SQLITE_OK)
		return fail(e, ERR_IO, sqlite3_system_errno(db), "cannot open %s", path);
	sqlite3_busy_timeout(db, DB_BUSY_MS);
	sqlite3_create_function(db, "within", 2, SQLITE_UTF8, NULL, sql_within, NULL, NULL);
	return true;
}

void db_disconnect(void)
{
	while (prepared_count)
		sqlite3_finalize(prepared[--prepared_count].statement);
	free(TAKE(prepared, NULL));
	sqlite3_close(TAKE(db, NULL));
}
