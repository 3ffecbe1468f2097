/* A ledger's connection to SQLite. Only the ledger's own files include this. */
#pragma once

#include "daemon/store/sql.h"
#include "daemon/undo/ledger.h"

struct ledger {
	struct sql sql;
	int64_t room; /* the bytes that this transaction may still add; -1 if not yet known */
};

/* A state takes four columns. For sql_query, their types are "nnis". */
#define STATE_COLUMNS(prefix) prefix "mode, " prefix "gap, " prefix "written, " prefix "digest"
#define STATE_VALUES(state) (state)->mode, (state)->gap, (state)->written_at, (state)->digest.hex
struct state ledger_column_state(sqlite3_stmt *q, int column);

/* Gives a new file its tables, and brings one of an earlier format up to date. */
bool ledger_upgrade(struct ledger *l, struct err *e);
