/* Reading and writing a ledger's contents, entries and turns. */
#include "daemon/undo/ledger_db.h"

#include "common/mem.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#define LEDGER_MAX (INT64_C(4) << 30)
/* What a ledger leaves free on its disk, unless a tenth of the disk is less. */
#define DISK_RESERVE (INT64_C(1) << 30)

enum { TURNS_KEPT = 100, CONTENT_OVERHEAD = 256 };

static char *column_text(sqlite3_stmt *q, int column)
{
	return xstrdup((const char *)sqlite3_column_text(q, column) ?: "");
}

static struct state column_state(sqlite3_stmt *q, int column)
{
	return (struct state){ sqlite3_column_int(q, column), sqlite3_column_int64(q, column + 1) };
}

static int64_t find_digest(struct ledger *l, const struct digest *digest)
{
	return ledger_run(l, "SELECT id FROM content WHERE digest = ?", "s", digest->hex);
}

int64_t ledger_find(struct ledger *l, const struct buf *bytes)
{
	struct digest digest = digest_of(buf_str(bytes), bytes->size);
	return find_digest(l, &digest);
}

static int64_t measure_room(const struct ledger *l)
{
	struct statvfs disk;
	struct stat st;
	if (statvfs(l->path, &disk) < 0 || stat(l->path, &st) < 0)
		return 0;
	int64_t reserve = MIN(DISK_RESERVE, (int64_t)(disk.f_blocks * disk.f_frsize / 10));
	int64_t room =
		MIN(LEDGER_MAX - st.st_size, (int64_t)(disk.f_bavail * disk.f_frsize) - reserve);
	return MAX(room, 0);
}

int64_t ledger_keep(struct ledger *l, const struct buf *bytes)
{
	struct digest digest = digest_of(buf_str(bytes), bytes->size);
	int64_t id = find_digest(l, &digest), size = (int64_t)bytes->size;
	if (id)
		return id;
	if (l->room < 0)
		l->room = measure_room(l);
	if (l->room < size + CONTENT_OVERHEAD)
		return 0;
	l->room -= size + CONTENT_OVERHEAD;
	ledger_run(l, "INSERT INTO content (digest) VALUES (?)", "s", digest.hex);
	id = sqlite3_last_insert_rowid(l->db);
	/* Binding the bytes would have SQLite copy them whole. */
	ledger_run(l, "INSERT INTO bytes VALUES (?, zeroblob(?))", "ii", id, size);
	sqlite3_blob *blob = NULL;
	if (!ledger_failed(l) &&
	    ledger_check(l, sqlite3_blob_open(l->db, "main", "bytes", "data", id, true, &blob)))
		ledger_check(l, sqlite3_blob_write(blob, buf_str(bytes), (int)size, 0));
	ledger_check(l, sqlite3_blob_close(blob));
	return id;
}

bool ledger_load(struct ledger *l, int64_t content, struct buf *out)
{
	sqlite3_blob *blob = NULL;
	buf_cut(out, 0);
	if (sqlite3_blob_open(l->db, "main", "bytes", "data", content, false, &blob) != SQLITE_OK)
		return false;
	int size = sqlite3_blob_bytes(blob);
	if (sqlite3_blob_read(blob, buf_reserve(out, size), size, 0) == SQLITE_OK)
		buf_grew(out, size);
	sqlite3_blob_close(blob);
	return ledger_find(l, out) == content;
}

#define ENTRIES "SELECT name, mode, content, stamp, racy, inode FROM entry WHERE directory = ?"

struct entries ledger_entries(struct ledger *l, const char *directory, const char *name)
{
	struct entries list = { 0 };
	sqlite3_stmt *q = name ? ledger_query(l, ENTRIES " AND name = ?", "ss", directory, name)
			       : ledger_query(l, ENTRIES " ORDER BY name", "s", directory);
	while (ledger_row(l, q))
		*PUSH(list.items, list.count) =
			(struct entry){ column_text(q, 0), column_state(q, 1),
					sqlite3_column_int64(q, 3), sqlite3_column_int(q, 4),
					sqlite3_column_int64(q, 5) };
	return list;
}

void drop_entries(struct entries *list)
{
	while (list->count)
		free(list->items[--list->count].name);
	free(TAKE(list->items, NULL));
}

void ledger_put_entry(struct ledger *l, const char *directory, const struct entry *entry)
{
	ledger_run(l,
		   "INSERT INTO entry VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE"
		   " SET mode = ?3, content = ?4, stamp = ?5, racy = ?6, inode = ?7",
		   "sseiii", directory, entry->name, entry->state, entry->stamp,
		   (int64_t)entry->racy, entry->inode);
}

void ledger_remove_entry(struct ledger *l, const char *directory, const char *name)
{
	ledger_run(l, "DELETE FROM entry WHERE directory = ? AND name = ?", "ss", directory, name);
}

int64_t ledger_open_turn(struct ledger *l, const char *session)
{
	ledger_run(l, "INSERT INTO turn (session) VALUES (?)", "s", session);
	return sqlite3_last_insert_rowid(l->db);
}

/* No scan looks into an ignored directory. Its own stamp may move, but a file tool does that too.
 */
static void settle_ignored(struct ledger *l, int64_t turn, bool ran_commands)
{
	if (!ran_commands) {
		ledger_run(l, "DELETE FROM gap WHERE turn = ? AND kind = ?", "ii", turn,
			   (int64_t)GAP_IGNORED);
		return;
	}
	ledger_run(
		l,
		"INSERT OR IGNORE INTO gap SELECT ?1, ?2, ltrim(directory || '/' || name, '/') AS p"
		" FROM entry WHERE content < 0 AND content = -?3 AND mode & ?4 = ?5 AND NOT EXISTS"
		" (SELECT 1 FROM gap WHERE turn = ?1 AND kind = ?3 AND path = p)",
		"iiiii", turn, (int64_t)GAP_IGNORED_DIRECTORIES, (int64_t)GAP_IGNORED,
		(int64_t)S_IFMT, (int64_t)S_IFDIR);
}

void ledger_close_turn(struct ledger *l, int64_t turn, bool ran_commands)
{
	settle_ignored(l, turn, ran_commands);
	if (!ledger_run(l,
			"SELECT EXISTS (SELECT 1 FROM change WHERE turn = ?1)"
			" OR EXISTS (SELECT 1 FROM gap WHERE turn = ?1 AND kind < ?2)",
			"ii", turn, (int64_t)GAP_CAVEATS)) {
		ledger_run(l, "DELETE FROM turn WHERE id = ?", "i", turn);
		return;
	}
	ledger_run(l, "UPDATE turn SET open = 0 WHERE id = ?", "i", turn);
	ledger_run(l,
		   "DELETE FROM turn WHERE session = (SELECT session FROM turn WHERE id = ?1)"
		   " AND id NOT IN (SELECT id FROM turn AS kept WHERE session = turn.session"
		   " AND NOT undone ORDER BY id DESC LIMIT ?2)",
		   "ii", turn, (int64_t)TURNS_KEPT);
}

void ledger_add_change(struct ledger *l, int64_t turn, const struct change *c)
{
	ledger_run(
		l,
		"INSERT INTO change VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE SET"
		" old_mode = iif(new_mode = ?3 AND new_content = ?4, old_mode, ?3),"
		" old_content = iif(new_mode = ?3 AND new_content = ?4, old_content, ?4),"
		" new_mode = ?5, new_content = ?6",
		"iseei", turn, c->path, c->old, c->new, (int64_t)c->secret);
	ledger_run(l,
		   "DELETE FROM change WHERE turn = ? AND path = ?"
		   " AND (old_mode = new_mode AND old_content = new_content"
		   " OR old_content < 0 OR (new_content < 0 AND old_content = 0))",
		   "is", turn, c->path);
}

void ledger_add_gap(struct ledger *l, int64_t turn, enum gap gap, const char *path)
{
	ledger_run(l,
		   "INSERT OR IGNORE INTO gap SELECT id, ?2, ?3 FROM turn"
		   " WHERE id = ?1 OR (?1 = 0 AND open)",
		   "iis", turn, (int64_t)gap, path);
}

int64_t ledger_next_turn(struct ledger *l, const char *session, bool redo)
{
	return ledger_run(l,
			  "SELECT iif(?2, min(id), max(id)) FROM turn"
			  " WHERE session = ?1 AND undone = ?2",
			  "si", session, (int64_t)redo);
}

void ledger_set_undone(struct ledger *l, int64_t turn, bool undone)
{
	ledger_run(l, "UPDATE turn SET undone = ? WHERE id = ?", "ii", (int64_t)undone, turn);
}

static struct change_list collect_changes(struct ledger *l, sqlite3_stmt *q)
{
	struct change_list list = { 0 };
	while (ledger_row(l, q))
		*PUSH(list.items, list.count) =
			(struct change){ column_text(q, 0), column_state(q, 1), column_state(q, 3),
					 sqlite3_column_int(q, 5) };
	return list;
}

void drop_change_list(struct change_list *list)
{
	while (list->count)
		free(list->items[--list->count].path);
	free(TAKE(list->items, NULL));
}

struct change_list ledger_changes(struct ledger *l, int64_t turn)
{
	static const char sql[] =
		"SELECT path, old_mode, old_content, new_mode, new_content, secret"
		" FROM change WHERE turn = ? ORDER BY path";
	return collect_changes(l, ledger_query(l, sql, "i", turn));
}

#define ACROSS_TURNS(what) "(SELECT " what " FROM change WHERE path = a.path AND +turn IN live)"

struct change_list ledger_net_changes(struct ledger *l, const char *session, int64_t first_turn,
				      const char *after, int64_t limit)
{
	/* The `+` has SQLite go by path, so that it can stop at the limit. */
	/* clang-format off */
	static const char sql[] =
		"WITH live AS (SELECT id FROM turn WHERE session = ? AND id >= ? AND NOT undone)"
		" SELECT a.path, a.old_mode, a.old_content, z.new_mode, z.new_content,"
		" " ACROSS_TURNS("max(secret)") " FROM change AS a CROSS JOIN change AS z"
		" WHERE a.path > ? AND +a.turn IN live AND +a.turn = " ACROSS_TURNS("min(turn)")
		" AND z.path = a.path AND z.turn = " ACROSS_TURNS("max(turn)")
		" AND (a.old_content != z.new_content OR (a.old_content AND a.old_mode != z.new_mode))"
		" ORDER BY a.path LIMIT ?";
	/* clang-format on */
	return collect_changes(l, ledger_query(l, sql, "sisi", session, first_turn, after, limit));
}

size_t ledger_gaps(struct ledger *l, int64_t turn, enum gap gap, int64_t limit, struct strv *paths)
{
	sqlite3_stmt *q = ledger_query(
		l, "SELECT path FROM gap WHERE turn = ? AND kind = ? AND path != '' LIMIT ?", "iii",
		turn, (int64_t)gap, limit);
	while (ledger_row(l, q))
		strv_push(paths, column_text(q, 0));
	return ledger_run(l, "SELECT max(sum(path != ''), 1) FROM gap WHERE turn = ? AND kind = ?",
			  "ii", turn, (int64_t)gap);
}

void ledger_forget(struct ledger *l, const char *session)
{
	ledger_run(l, "DELETE FROM turn WHERE session = ?", "s", session);
}

bool ledger_has_turns(struct ledger *l)
{
	return ledger_run(l, "SELECT EXISTS (SELECT 1 FROM turn)", "");
}
