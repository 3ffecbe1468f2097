/* One connection to SQLite: its prepared statements, and the first failure among them. A connection
 * is for one thread at a time. */
#pragma once

#include "common/json.h"

#include <sqlite3.h>

/* Zeroed is closed. */
struct sql {
	sqlite3 *connection;
	char *path;
	struct err failure; /* the first since its owner last cleared it */
	bool damaged;	    /* that failure shows the file to be no sound database */
	/* Inside a transaction, nothing runs after a failure. SQLite may have rolled back, and what
	 * follows would then commit alone. */
	bool in_transaction;
	struct prepared *prepared;
	size_t prepared_count;
};

/* Creates the file if need be. `vfs` may be NULL. It is to be closed even after a failure. */
bool sql_open(struct sql *s, const char *path, const char *vfs, struct err *e);
void sql_close(struct sql *s);

/* Clears the failure, which from here on dooms the transaction. */
void sql_begin(struct sql *s);
/* Commits unless there has been a failure, and otherwise rolls back. Reports as sql_report does. */
bool sql_commit(struct sql *s, struct err *e);
void sql_rollback(struct sql *s);
/* Gives the failure, if there is one. Outside a transaction it also forgets it. */
bool sql_report(struct sql *s, struct err *e);
/* Keeps a status of SQLite's if it is the first failure. True if there has been none. */
bool sql_check(struct sql *s, int status);

/* A statement ready to step, prepared once: the text must be a literal. `types` has a letter for
 * each parameter: s (string), j (json_object), n (int), i (int64_t), d (double), l (struct strv, as
 * the pointer type "strv"). A NULL pointer is SQL's NULL. Parameters are borrowed until it ends. */
sqlite3_stmt *sql_query(struct sql *s, const char *text, const char *types, ...);
/* Steps; false at the end and on failure, which both end the statement. */
bool sql_row(struct sql *s, sqlite3_stmt *q);
/* Ends one that may have rows left. */
void drop_query(sqlite3_stmt **q);
/* sql_query, stepped once. Returns the first column of the first row, or 0. */
#define sql_run(s, ...) sql_first(s, sql_query(s, __VA_ARGS__))
int64_t sql_first(struct sql *s, sqlite3_stmt *take_q);
/* Appends the first column of every row. */
void sql_strings(struct sql *s, sqlite3_stmt *take_q, struct strv *out);
/* Any number of statements, without parameters. */
void sql_execute(struct sql *s, const char *text);

/* Borrowed until the next row; NULL for SQL's. */
const char *sql_text(sqlite3_stmt *q, int column);
