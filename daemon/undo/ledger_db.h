/* A ledger's connection to SQLite. Only the ledger's own files include this. */
#pragma once

#include "daemon/undo/ledger.h"

#include <sqlite3.h>

struct ledger {
	char *path;
	sqlite3 *db;
	struct prepared *prepared;
	size_t prepared_count;
	struct err failure; /* once it is set, no statement runs until the transaction has ended */
	int64_t room;	    /* the bytes that this transaction may still add; -1 if not yet known */
};

/* A statement ready to step, prepared once: sql must be a literal. `types` has a letter for each
 * parameter: s (string), i (int), l (int64_t) or e (const struct state *, which takes four). */
sqlite3_stmt *ledger_query(struct ledger *l, const char *sql, const char *types, ...);
/* Steps; false at the end and on failure. */
bool ledger_row(struct ledger *l, sqlite3_stmt *q);
/* ledger_query, stepped once. Returns the first column of the first row, or 0. */
#define ledger_run(l, ...) ledger_first(l, ledger_query(l, __VA_ARGS__))
int64_t ledger_first(struct ledger *l, sqlite3_stmt *take_q);
/* Appends the first column of every row. */
void ledger_strings(struct ledger *l, sqlite3_stmt *take_q, struct strv *out);
/* Any number of statements, without parameters. */
void ledger_execute(struct ledger *l, const char *sql);
/* Keeps SQLite's status if it is the first failure. True if there has been none. */
bool ledger_check(struct ledger *l, int status);

/* The caller frees the result. */
char *ledger_column_text(sqlite3_stmt *q, int column);
/* From four columns, in the order of STATE_COLUMNS. */
struct state ledger_column_state(sqlite3_stmt *q, int column);
#define STATE_COLUMNS(prefix) prefix "mode, " prefix "gap, " prefix "written, " prefix "digest"

/* Gives a new file its tables, and brings one of an earlier format up to date. */
void ledger_upgrade(struct ledger *l);
