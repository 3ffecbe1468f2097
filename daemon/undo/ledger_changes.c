/* What each of a ledger's steps changed. */
#include "common/mem.h"
#include "daemon/undo/ledger_db.h"

/* clang-format off */
#define CHANGES "SELECT path, " STATE_COLUMNS("old_") ", " STATE_COLUMNS("new_") ", secret, by_tool" \
	" FROM change WHERE step = ?"
/* clang-format on */

static struct change_list collect_changes(struct ledger *l, sqlite3_stmt *q)
{
	struct change_list list = { 0 };
	while (sql_row(&l->sql, q))
		*PUSH(list.items, list.count) =
			(struct change){ xstrdup(sql_text(q, 0) ?: ""), ledger_column_state(q, 1),
					 ledger_column_state(q, 5), sqlite3_column_int(q, 9),
					 sqlite3_column_int(q, 10) };
	return list;
}

void drop_change_list(struct change_list *list)
{
	while (list->count)
		free(list->items[--list->count].path);
	free(TAKE(list->items, NULL));
}

/* Whether the step began by replacing something uncaptured at a path. What a later change then
 * finds there is the step's own work, and not the version to go back to. */
static bool replaced_uncaptured(struct ledger *l, int64_t step, const char *path)
{
	return sql_run(&l->sql, "SELECT 1 FROM gap WHERE step = ? AND kind IN (?, ?) AND path = ?",
		       "inns", step, GAP_LARGE, GAP_NO_ROOM, path);
}

void ledger_add_change(struct ledger *l, int64_t step, const struct change *c)
{
	AUTO(change_list)
	struct change_list earlier = collect_changes(
		l, sql_query(&l->sql, CHANGES " AND path = ?", "is", step, c->path));
	bool follows = earlier.count && state_eq(&earlier.items->new, &c->old);
	const struct state *old = follows ? &earlier.items->old : &c->old;
	if (earlier.count)
		sql_run(&l->sql, "DELETE FROM change WHERE step = ? AND path = ?", "is", step,
			c->path);
	if (state_eq(old, &c->new) || old->gap || (c->new.gap && !state_has_content(old)))
		return;
	if (!earlier.count && state_has_content(old) &&
	    !c->new.gap &&replaced_uncaptured(l, step, c->path))
		return;
	sql_run(&l->sql,
		"INSERT INTO change SELECT id, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, 0"
		" FROM step WHERE id = ?1",
		"isnnisnnisn", step, c->path, STATE_VALUES(old), STATE_VALUES(&c->new), c->secret);
}

void ledger_mark_by_tool(struct ledger *l, int64_t step, const char *path)
{
	sql_run(&l->sql, "UPDATE change SET by_tool = 1 WHERE step = ? AND path = ?", "is", step,
		path);
}

struct change_list ledger_changes(struct ledger *l, int64_t step)
{
	return collect_changes(l, sql_query(&l->sql, CHANGES " ORDER BY path", "i", step));
}

#define CHANGED_FILES "FROM change WHERE step = ? AND (old_digest != '' OR new_digest != '')"

size_t ledger_changed_files(struct ledger *l, int64_t step, int64_t limit, struct strv *paths)
{
	static const char sql[] = "SELECT path " CHANGED_FILES " ORDER BY path LIMIT ?";
	sql_strings(&l->sql, sql_query(&l->sql, sql, "ii", step, limit), paths);
	return sql_run(&l->sql, "SELECT count(*) " CHANGED_FILES, "i", step);
}

#define ACROSS_TURNS(what) "(SELECT " what " FROM change WHERE path = a.path AND +step IN live)"

struct change_list ledger_net_changes(struct ledger *l, const char *session, int64_t first_turn,
				      const char *after, int64_t limit)
{
	/* The `+` has SQLite go by path, so that it can stop at the limit. */
	/* clang-format off */
	static const char sql[] =
		"WITH live AS (SELECT id FROM step"
		" WHERE session = ? AND id >= ? AND kind = ? AND standing IN (?, ?))"
		" SELECT a.path, " STATE_COLUMNS("a.old_") ", " STATE_COLUMNS("z.new_") ", "
		ACROSS_TURNS("max(secret)") ", 0 FROM change AS a CROSS JOIN change AS z"
		" WHERE a.path > ? AND +a.step IN live AND +a.step = " ACROSS_TURNS("min(step)")
		" AND z.path = a.path AND z.step = " ACROSS_TURNS("max(step)")
		" AND (a.old_digest != z.new_digest OR z.new_gap"
		" OR (a.old_digest != '' AND a.old_mode != z.new_mode))"
		" AND ((a.old_digest != '' AND NOT a.old_written)"
		" OR ((z.new_digest != '' OR z.new_gap) AND NOT z.new_written)"
		" OR " ACROSS_TURNS("max(by_tool)") ") ORDER BY a.path LIMIT ?";
	/* clang-format on */
	return collect_changes(l, sql_query(&l->sql, sql, "sinnnsi", session, first_turn, STEP_TURN,
					    STANDING_LIVE, STANDING_HALFWAY, after, limit));
}
