/* A ledger's steps and their gaps. */
#include "common/id.h"
#include "common/mem.h"
#include "daemon/undo/ledger_db.h"

#include <sys/stat.h>

enum { TURNS_KEPT = 100 };

#define STEPS "SELECT id, session, kind, standing, time FROM step"

static struct step_list collect_steps(struct ledger *l, sqlite3_stmt *q)
{
	struct step_list list = { 0 };
	while (sql_row(&l->sql, q))
		*PUSH(list.items, list.count) =
			(struct step){ sqlite3_column_int64(q, 0), xstrdup(sql_text(q, 1) ?: ""),
				       sqlite3_column_int(q, 2), sqlite3_column_int(q, 3),
				       sqlite3_column_int64(q, 4) };
	return list;
}

void drop_step_list(struct step_list *list)
{
	while (list->count)
		free(list->items[--list->count].session);
	free(TAKE(list->items, NULL));
}

struct step_list ledger_open_turns(struct ledger *l)
{
	return collect_steps(l, sql_query(&l->sql, STEPS " WHERE open ORDER BY id", ""));
}

struct step_list ledger_steps(struct ledger *l, const char *session, int64_t newest, int64_t limit)
{
	static const char sql[] =
		STEPS " WHERE id <= ?2 AND NOT open AND (?1 IS NULL OR session = ?1) AND EXISTS"
		      " (SELECT 1 FROM change WHERE step = id) ORDER BY id DESC LIMIT ?3";
	return collect_steps(l, sql_query(&l->sql, sql, "sii", session, newest, limit));
}

int64_t ledger_add_step(struct ledger *l, const char *session, enum step_kind kind)
{
	sql_run(&l->sql, "INSERT INTO step VALUES (NULL, ?, ?, ?, ?, ?)", "snnin", session, kind,
		STANDING_LIVE, now_ms(), kind == STEP_TURN);
	return sqlite3_last_insert_rowid(l->sql.connection);
}

/* No scan looks into a directory with this gap. Its own stamp may move, but a file tool does that
 * too. After commands, each that is not known to have changed gets the caveat that it may have. */
static void settle_skipped(struct ledger *l, int64_t turn, bool ran_commands, enum gap gap,
			   enum gap caveat)
{
	if (!ran_commands) {
		sql_run(&l->sql, "DELETE FROM gap WHERE step = ? AND kind = ?", "in", turn, gap);
		return;
	}
	sql_run(&l->sql,
		"INSERT OR IGNORE INTO gap SELECT ?1, ?2, ltrim(directory || '/' || name, '/') AS p"
		" FROM entry WHERE entry.gap > 0 AND entry.gap = ?3 AND mode & ?4 = ?5 AND NOT EXISTS"
		" (SELECT 1 FROM gap WHERE step = ?1 AND kind = ?3 AND path = p)",
		"innnn", turn, caveat, gap, S_IFMT, S_IFDIR);
}

#define SESSIONS_TURNS "kind = ?2 AND session = (SELECT session FROM step WHERE id = ?1)"

void ledger_close_turn(struct ledger *l, int64_t turn, bool ran_commands)
{
	settle_skipped(l, turn, ran_commands, GAP_IGNORED, GAP_IGNORED_DIRECTORIES);
	settle_skipped(l, turn, ran_commands, GAP_CROWDED, GAP_CROWDED_DIRECTORIES);
	if (!sql_run(&l->sql,
		     "SELECT EXISTS (SELECT 1 FROM change WHERE step = ?1)"
		     " OR EXISTS (SELECT 1 FROM gap WHERE step = ?1 AND NOT ?2 >> kind & 1)",
		     "in", turn, GAPS_CAVEATS)) {
		ledger_remove_step(l, turn);
		return;
	}
	sql_run(&l->sql, "UPDATE step SET open = 0 WHERE id = ?", "i", turn);
	sql_run(&l->sql,
		"UPDATE step SET standing = iif(standing = ?3, ?4, ?6)"
		" WHERE " SESSIONS_TURNS " AND id < ?1 AND standing IN (?3, ?5)",
		"innnnn", turn, STEP_TURN, STANDING_UNDONE, STANDING_ABANDONED, STANDING_HALFWAY,
		STANDING_LIVE);
	sql_run(&l->sql,
		"DELETE FROM step WHERE id IN (SELECT id FROM step WHERE " SESSIONS_TURNS
		" ORDER BY id DESC LIMIT -1 OFFSET ?3)",
		"inn", turn, STEP_TURN, TURNS_KEPT);
}

int64_t ledger_next_turn(struct ledger *l, const char *session, bool redo)
{
	return sql_run(&l->sql,
		       "SELECT iif(?2, min(id), max(id)) FROM step"
		       " WHERE session = ?1 AND kind = ?3 AND standing IN (?4, ?5)",
		       "snnnn", session, redo, STEP_TURN, redo ? STANDING_UNDONE : STANDING_LIVE,
		       STANDING_HALFWAY);
}

enum standing ledger_standing(struct ledger *l, int64_t turn)
{
	return sql_run(&l->sql, "SELECT standing FROM step WHERE id = ?", "i", turn);
}

void ledger_set_standing(struct ledger *l, int64_t turn, enum standing standing)
{
	sql_run(&l->sql, "UPDATE step SET standing = ? WHERE id = ?", "ni", standing, turn);
}

void ledger_remove_step(struct ledger *l, int64_t step)
{
	sql_run(&l->sql, "DELETE FROM step WHERE id = ?", "i", step);
}

bool ledger_remove_oldest(struct ledger *l, bool turn, int64_t spared)
{
	int64_t step = sql_run(&l->sql,
			       "SELECT iif(count(*) > ?3, min(id), 0) FROM step"
			       " WHERE (kind = ?1) = ?2 AND NOT open",
			       "nni", STEP_TURN, turn, spared);
	ledger_remove_step(l, step);
	return step;
}

void ledger_forget(struct ledger *l, const char *session)
{
	sql_run(&l->sql, "DELETE FROM step WHERE session = ?", "s", session);
}

bool ledger_has_steps(struct ledger *l)
{
	return sql_run(&l->sql, "SELECT EXISTS (SELECT 1 FROM step)", "");
}

void ledger_add_gap(struct ledger *l, int64_t turn, enum gap gap, const char *path)
{
	sql_run(&l->sql,
		"INSERT OR IGNORE INTO gap SELECT id, ?2, ?3 FROM step"
		" WHERE id = ?1 OR (?1 = 0 AND open)",
		"ins", turn, gap, path);
}

size_t ledger_gaps(struct ledger *l, int64_t turn, enum gap gap, int64_t limit, struct strv *paths)
{
	static const char sql[] =
		"SELECT path FROM gap WHERE step = ? AND kind = ? AND path != '' LIMIT ?";
	sql_strings(&l->sql, sql_query(&l->sql, sql, "ini", turn, gap, limit), paths);
	return sql_run(&l->sql,
		       "SELECT max(sum(path != ''), 1) FROM gap WHERE step = ? AND kind = ?", "in",
		       turn, gap);
}
