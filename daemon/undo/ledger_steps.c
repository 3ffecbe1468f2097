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
	while (ledger_row(l, q))
		*PUSH(list.items, list.count) =
			(struct step){ sqlite3_column_int64(q, 0), ledger_column_text(q, 1),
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
	return collect_steps(l, ledger_query(l, STEPS " WHERE open ORDER BY id", ""));
}

struct step_list ledger_steps(struct ledger *l, const char *session, int64_t newest, int64_t limit)
{
	static const char sql[] =
		STEPS " WHERE id <= ?2 AND NOT open AND (?1 IS NULL OR session = ?1) AND EXISTS"
		      " (SELECT 1 FROM change WHERE step = id) ORDER BY id DESC LIMIT ?3";
	return collect_steps(l, ledger_query(l, sql, "sll", session, newest, limit));
}

int64_t ledger_add_step(struct ledger *l, const char *session, enum step_kind kind)
{
	ledger_run(l, "INSERT INTO step VALUES (NULL, ?, ?, ?, ?, ?)", "siili", session, kind,
		   STANDING_LIVE, now_ms(), kind == STEP_TURN);
	return sqlite3_last_insert_rowid(l->db);
}

/* No scan looks into a directory with this gap. Its own stamp may move, but a file tool does that
 * too. After commands, each that is not known to have changed gets the caveat that it may have. */
static void settle_skipped(struct ledger *l, int64_t turn, bool ran_commands, enum gap gap,
			   enum gap caveat)
{
	if (!ran_commands) {
		ledger_run(l, "DELETE FROM gap WHERE step = ? AND kind = ?", "li", turn, gap);
		return;
	}
	ledger_run(
		l,
		"INSERT OR IGNORE INTO gap SELECT ?1, ?2, ltrim(directory || '/' || name, '/') AS p"
		" FROM entry WHERE entry.gap > 0 AND entry.gap = ?3 AND mode & ?4 = ?5 AND NOT EXISTS"
		" (SELECT 1 FROM gap WHERE step = ?1 AND kind = ?3 AND path = p)",
		"liiii", turn, caveat, gap, S_IFMT, S_IFDIR);
}

#define SESSIONS_TURNS "kind = ?2 AND session = (SELECT session FROM step WHERE id = ?1)"

void ledger_close_turn(struct ledger *l, int64_t turn, bool ran_commands)
{
	settle_skipped(l, turn, ran_commands, GAP_IGNORED, GAP_IGNORED_DIRECTORIES);
	settle_skipped(l, turn, ran_commands, GAP_CROWDED, GAP_CROWDED_DIRECTORIES);
	if (!ledger_run(l,
			"SELECT EXISTS (SELECT 1 FROM change WHERE step = ?1)"
			" OR EXISTS (SELECT 1 FROM gap WHERE step = ?1 AND NOT ?2 >> kind & 1)",
			"li", turn, GAPS_CAVEATS)) {
		ledger_remove_step(l, turn);
		return;
	}
	ledger_run(l, "UPDATE step SET open = 0 WHERE id = ?", "l", turn);
	ledger_run(l,
		   "UPDATE step SET standing = iif(standing = ?3, ?4, ?6)"
		   " WHERE " SESSIONS_TURNS " AND id < ?1 AND standing IN (?3, ?5)",
		   "liiiii", turn, STEP_TURN, STANDING_UNDONE, STANDING_ABANDONED, STANDING_HALFWAY,
		   STANDING_LIVE);
	ledger_run(l,
		   "DELETE FROM step WHERE id IN (SELECT id FROM step WHERE " SESSIONS_TURNS
		   " ORDER BY id DESC LIMIT -1 OFFSET ?3)",
		   "lii", turn, STEP_TURN, TURNS_KEPT);
}

int64_t ledger_next_turn(struct ledger *l, const char *session, bool redo)
{
	return ledger_run(l,
			  "SELECT iif(?2, min(id), max(id)) FROM step"
			  " WHERE session = ?1 AND kind = ?3 AND standing IN (?4, ?5)",
			  "siiii", session, redo, STEP_TURN, redo ? STANDING_UNDONE : STANDING_LIVE,
			  STANDING_HALFWAY);
}

enum standing ledger_standing(struct ledger *l, int64_t turn)
{
	return ledger_run(l, "SELECT standing FROM step WHERE id = ?", "l", turn);
}

void ledger_set_standing(struct ledger *l, int64_t turn, enum standing standing)
{
	ledger_run(l, "UPDATE step SET standing = ? WHERE id = ?", "il", standing, turn);
}

void ledger_remove_step(struct ledger *l, int64_t step)
{
	ledger_run(l, "DELETE FROM step WHERE id = ?", "l", step);
}

bool ledger_remove_oldest(struct ledger *l, bool turn, int64_t spared)
{
	int64_t step = ledger_run(l,
				  "SELECT iif(count(*) > ?3, min(id), 0) FROM step"
				  " WHERE (kind = ?1) = ?2 AND NOT open",
				  "iil", STEP_TURN, turn, spared);
	ledger_remove_step(l, step);
	return step;
}

void ledger_forget(struct ledger *l, const char *session)
{
	ledger_run(l, "DELETE FROM step WHERE session = ?", "s", session);
}

bool ledger_has_steps(struct ledger *l)
{
	return ledger_run(l, "SELECT EXISTS (SELECT 1 FROM step)", "");
}

void ledger_add_gap(struct ledger *l, int64_t turn, enum gap gap, const char *path)
{
	ledger_run(l,
		   "INSERT OR IGNORE INTO gap SELECT id, ?2, ?3 FROM step"
		   " WHERE id = ?1 OR (?1 = 0 AND open)",
		   "lis", turn, gap, path);
}

size_t ledger_gaps(struct ledger *l, int64_t turn, enum gap gap, int64_t limit, struct strv *paths)
{
	static const char sql[] =
		"SELECT path FROM gap WHERE step = ? AND kind = ? AND path != '' LIMIT ?";
	ledger_strings(l, ledger_query(l, sql, "lil", turn, gap, limit), paths);
	return ledger_run(l, "SELECT max(sum(path != ''), 1) FROM gap WHERE step = ? AND kind = ?",
			  "li", turn, gap);
}
