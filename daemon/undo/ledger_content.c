/* The bytes that a ledger holds, by their digest. */
#include "daemon/undo/ledger_db.h"
#include "daemon/undo/space.h"

#include <sys/param.h>

/* What a content costs beyond its bytes: its rows, and that of its entry. */
enum { OVERHEAD_BYTES = 512 };

static int64_t find(struct ledger *l, const struct digest *digest)
{
	return sql_run(&l->sql, "SELECT id FROM content WHERE digest = ?", "s", digest->hex);
}

bool ledger_holds(struct ledger *l, const struct digest *digest)
{
	return find(l, digest);
}

static void store(struct ledger *l, const struct digest *digest, const struct buf *bytes)
{
	sql_run(&l->sql, "INSERT OR IGNORE INTO content (digest) VALUES (?)", "s", digest->hex);
	int64_t id = find(l, digest);
	/* Binding the bytes would have SQLite copy them whole. */
	sql_run(&l->sql, "REPLACE INTO bytes VALUES (?, zeroblob(?))", "ii", id,
		(int64_t)bytes->size);
	sqlite3_blob *blob = NULL;
	if (!ledger_failed(l) &&
	    sql_check(&l->sql, sqlite3_blob_open(l->sql.connection, "main", "bytes", "data", id,
						 true, &blob)))
		sql_check(&l->sql, sqlite3_blob_write(blob, buf_str(bytes), (int)bytes->size, 0));
	sql_check(&l->sql, sqlite3_blob_close(blob));
}

bool ledger_keep(struct ledger *l, const struct digest *digest, const struct buf *bytes)
{
	if (find(l, digest))
		return true;
	if (l->room < 0) {
		struct space space = space_measure();
		l->room = MAX(MIN(space.cap - space.used, space.spare), 0);
	}
	int64_t cost = (int64_t)bytes->size + OVERHEAD_BYTES;
	if (l->room < cost)
		return false;
	l->room -= cost;
	store(l, digest, bytes);
	return true;
}

void ledger_rescue(struct ledger *l, const struct digest *digest, const struct buf *bytes)
{
	AUTO(buf) struct buf stored = { 0 };
	if (!ledger_load(l, digest, &stored))
		store(l, digest, bytes);
}

bool ledger_load(struct ledger *l, const struct digest *digest, struct buf *out)
{
	sqlite3_blob *blob = NULL;
	int64_t id = find(l, digest);
	buf_cut(out, 0);
	if (!id || sqlite3_blob_open(l->sql.connection, "main", "bytes", "data", id, false,
				     &blob) != SQLITE_OK)
		return false;
	int size = sqlite3_blob_bytes(blob);
	if (sqlite3_blob_read(blob, buf_reserve(out, size), size, 0) == SQLITE_OK)
		buf_grew(out, size);
	sqlite3_blob_close(blob);
	return str_eq(digest_of(buf_str(out), out->size).hex, digest->hex);
}
