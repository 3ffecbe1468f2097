/* A ledger's entries: the workspace as it was last seen. */
#include "common/mem.h"
#include "daemon/undo/ledger_db.h"

#include <sys/stat.h>

#define ENTRIES                                                                                    \
	"SELECT name, " STATE_COLUMNS("") ", stamp, racy, inode, made_by FROM entry"               \
					  " WHERE directory = ?"

char *ledger_directory_of(const char *path)
{
	const char *slash = strrchr(path, '/');
	return xstrndup(path, slash ? slash - path : 0);
}

struct entries ledger_entries(struct ledger *l, const char *directory, const char *name)
{
	struct entries list = { 0 };
	sqlite3_stmt *q = name ? sql_query(&l->sql, ENTRIES " AND name = ?", "ss", directory, name)
			       : sql_query(&l->sql, ENTRIES " ORDER BY name", "s", directory);
	while (sql_row(&l->sql, q))
		*PUSH(list.items, list.count) =
			(struct entry){ xstrdup(sql_text(q, 0) ?: ""), ledger_column_state(q, 1),
					sqlite3_column_int64(q, 5),    sqlite3_column_int(q, 6),
					sqlite3_column_int64(q, 7),    sqlite3_column_int64(q, 8) };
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
	sql_run(&l->sql,
		"INSERT INTO entry VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
		" ON CONFLICT DO UPDATE SET mode = ?3, gap = ?4, written = ?5, digest = ?6,"
		" stamp = ?7, racy = ?8, inode = ?9, made_by = ?10",
		"ssnnisinii", directory, entry->name, STATE_VALUES(&entry->state), entry->stamp,
		entry->racy, entry->inode, entry->made_by);
}

void ledger_remove_entry(struct ledger *l, const char *directory, const char *name)
{
	sql_run(&l->sql, "DELETE FROM entry WHERE directory = ? AND name = ?", "ss", directory,
		name);
}

void ledger_uncaptured(struct ledger *l, unsigned gaps, int64_t turn, struct strv *paths)
{
	static const char sql[] =
		"SELECT ltrim(directory || '/' || name || iif(mode & ?3 = ?4, '/', ''), '/')"
		" FROM entry WHERE gap > 0 AND ?1 >> gap & 1 AND (made_by = 0 OR made_by != ?2)";
	sql_strings(&l->sql, sql_query(&l->sql, sql, "ninn", gaps, turn, S_IFMT, S_IFDIR), paths);
}

void ledger_drop_entries(struct ledger *l)
{
	sql_run(&l->sql, "DELETE FROM entry", "");
}
