/* The connection to zuno.db. Only the store's own files include this. */
#pragma once

#include "common/buf.h"
#include "daemon/store/page.h"
#include "daemon/store/sql.h"
#include "daemon/store/store.h"

enum { DB_BUSY_MS = 1000 };

extern struct sql db;

/* Those of daemon/store/sql.h, for this connection. */
#define db_query(...) sql_query(&db, __VA_ARGS__)
#define db_run(...) sql_run(&db, __VA_ARGS__)
#define db_row(q) sql_row(&db, q)
#define db_check(e) sql_report(&db, e)
/* db_query, stepped once. Returns the first column of the first row, or NULL. */
#define db_json(...) db_first_json(db_query(__VA_ARGS__))
json_object *db_first_json(sqlite3_stmt *take_q);
/* The caller owns the result. */
json_object *db_column_json(sqlite3_stmt *q, int column);
/* Writes the rows (cursor, JSON text) of a statement as one page of the API. */
bool db_page(sqlite3_stmt *take_q, const struct page *p, struct buf *out, struct err *e);
/* The same for rows that begin with the cursor, and whose text `add_row` appends. */
bool db_page_with(sqlite3_stmt *take_q, void (*add_row)(struct buf *out, sqlite3_stmt *q),
		  const struct page *p, struct buf *out, struct err *e);
/* Appends the first column of every row. */
bool db_strings(sqlite3_stmt *take_q, struct strv *out, struct err *e);

/* Between the store's parts. */
bool db_connect(const char *path, struct err *e);
bool schema_upgrade(const char *path, struct err *e);
bool disk_open(const char *directory, const char *path, struct err *e);
void disk_close(void);
/* Closes the connections and the files, and writes to none of them. */
void disk_abandon(void);
/* Blocks until no other thread uses the files, and keeps those threads out until disk_resume. */
void disk_pause(void);
void disk_resume(void);
/* Whether another program has touched the database's own file since disk_stamp, or we, did. */
bool disk_was_overwritten(void);
void disk_stamp(void);
/* Notes which files have the database's names, once it is open. */
void rescue_note_files(const char *directory, const char *path);
/* False if the disk has no room for the database as the open transaction leaves it. */
bool disk_before_commit(void);
void disk_after_commit(void);
/* Moves the whole log into the database, and shortens both files. */
void disk_compact(void (*done)(void));
/* Gives up the reserve on a disk that is full, and makes it on one that is not. */
void room_review(const char *path);
/* disk_before_commit, for the database's file. */
bool room_claim(int fd);
void events_after_transaction(bool committed);
