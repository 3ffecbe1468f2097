/* A ledger's file, and its transactions. */
#include "daemon/undo/ledger_db.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"

/* A ledger may hold a file's only other copy, so each commit is synced. With a rollback journal,
 * unlike a write-ahead log, new content is written once. */
static const char settings[] = "PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = NORMAL;"
			       "PRAGMA secure_delete = OFF; PRAGMA temp_store = MEMORY;"
			       "PRAGMA journal_size_limit = 1048576";

static void remove_files(const char *path)
{
	AUTO(mem) char *journal = xformat("%s-journal", path);
	unlink(path);
	unlink(journal);
}

/* For a failure. A file that is damaged would fail every later turn too. Returns false. */
static bool discard_if_damaged(const struct ledger *l, struct err *e)
{
	if (!l->sql.damaged)
		return false;
	remove_files(l->sql.path);
	return fail_in(e, "this workspace's checkpoints are damaged, and were discarded");
}

struct state ledger_column_state(sqlite3_stmt *q, int column)
{
	struct state state = { .mode = sqlite3_column_int(q, column),
			       .gap = sqlite3_column_int(q, column + 1),
			       .written_at = sqlite3_column_int64(q, column + 2) };
	const char *digest = sql_text(q, column + 3) ?: "";
	memcpy(state.digest.hex, digest, strnlen(digest, sizeof(state.digest.hex) - 1));
	return state;
}

static bool connect_to(struct ledger *l, const char *path, struct err *e)
{
	/* The daemon's own lock keeps other processes away, so this file needs none. */
	if (!sql_open(&l->sql, path, "unix-none", e))
		return false;
	sql_execute(&l->sql, settings);
	return ledger_upgrade(l, e) || discard_if_damaged(l, e);
}

bool ledger_open(const char *path, bool create, struct ledger **out, struct err *e)
{
	AUTO(mem) char *directory = path_parent(path);
	if (!create && access(path, F_OK) < 0)
		return fail(e, ERR_NOT_FOUND, 0, "this workspace has no checkpoints");
	struct ledger *l = NEW(struct ledger);
	if (!file_make_dirs(directory, 0700, e) || !connect_to(l, path, e)) {
		ledger_close(l);
		return false;
	}
	*out = l;
	return true;
}

void ledger_close(struct ledger *l)
{
	sql_close(&l->sql);
	free(l);
}

void ledger_destroy(struct ledger *l)
{
	AUTO(mem) char *path = xstrdup(l->sql.path);
	ledger_close(l);
	remove_files(path);
}

void ledger_begin(struct ledger *l)
{
	l->room = -1;
	sql_begin(&l->sql);
}

bool ledger_failed(const struct ledger *l)
{
	return l->sql.failure.kind;
}

void ledger_rollback(struct ledger *l)
{
	sql_rollback(&l->sql);
}

bool ledger_commit(struct ledger *l, struct err *e)
{
	sql_run(&l->sql, "DELETE FROM content WHERE refs = 0", "");
	return sql_commit(&l->sql, e) || discard_if_damaged(l, e);
}
