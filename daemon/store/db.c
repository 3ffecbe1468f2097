/* The connection to zuno.db: its rows as JSON, and its nested transactions. */
#include "daemon/store/db.h"

#include "common/log.h"
#include "common/path.h"
#include "common/text.h"

#include <inttypes.h>

struct sql db;

static unsigned depth;
static void (*commit_failed)(void);

json_object *db_column_json(sqlite3_stmt *q, int column)
{
	const char *text = sql_text(q, column);
	json_object *value = NULL;
	if (text && !json_parse(text, sqlite3_column_bytes(q, column), &value, &db.failure))
		err_add_context(&db.failure, "a damaged row in %s", db.path);
	return value;
}

json_object *db_first_json(sqlite3_stmt *take_q)
{
	json_object *value = db_row(take_q) ? db_column_json(take_q, 0) : NULL;
	sql_check(&db, sqlite3_reset(take_q));
	return value;
}

static void add_second_column(struct buf *out, sqlite3_stmt *q)
{
	const char *row = sql_text(q, 1);
	text_add_valid(out, row, sqlite3_column_bytes(q, 1));
}

bool db_page(sqlite3_stmt *take_q, const struct page *p, struct buf *out, struct err *e)
{
	return db_page_with(take_q, add_second_column, p, out, e);
}

bool db_page_with(sqlite3_stmt *take_q, void (*add_row)(struct buf *out, sqlite3_stmt *q),
		  const struct page *p, struct buf *out, struct err *e)
{
	AUTO(query) sqlite3_stmt *q = take_q;
	int64_t rows = 0, cursor = 0;
	bool more;
	buf_add_str(out, "{\"data\":[");
	while ((more = db_row(q)) && rows < p->rows && out->size < PAGE_BYTES) {
		cursor = sqlite3_column_int64(q, 0);
		buf_add_str(out, rows++ ? "," : "");
		add_row(out, q);
	}
	buf_printf(out, more ? "],\"next\":\"%" PRId64 "\"}" : "],\"next\":null}", cursor);
	return db_check(e);
}

bool db_strings(sqlite3_stmt *take_q, struct strv *out, struct err *e)
{
	sql_strings(&db, take_q, out);
	return db_check(e);
}

void store_begin(void)
{
	struct err problem;
	bool usable = depth || store_check(&problem);
	if (depth++)
		return;
	sql_begin(&db);
	if (!usable)
		db.failure = problem;
}

bool store_commit(struct err *e)
{
	if (--depth)
		return db_check(e);
	if (!db.failure.kind && !disk_before_commit())
		sql_check(&db, SQLITE_FULL);
	bool committed = sql_commit(&db, e);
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
	if (!sql_open(&db, path, NULL, e))
		return false;
	sqlite3_busy_timeout(db.connection, DB_BUSY_MS);
	sqlite3_create_function(db.connection, "within", 2, SQLITE_UTF8, NULL, sql_within, NULL,
				NULL);
	return true;
}
