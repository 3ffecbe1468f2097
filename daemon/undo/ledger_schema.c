/* A ledger's tables, and the way to them from each earlier format. */
#include "daemon/undo/ledger_db.h"

enum { FORMAT = 2 };

#define HOLD(digest) "UPDATE content SET refs = refs + 1 WHERE digest = new." digest ";"
#define RELEASE(digest) "UPDATE content SET refs = refs - 1 WHERE digest = old." digest ";"
#define STATE(prefix)                                                                              \
	prefix "mode INTEGER, " prefix "gap INTEGER, " prefix "written INTEGER, " prefix           \
	       "digest TEXT"

/* clang-format off */
/* The bytes are apart, so that counting references does not rewrite them. */
static const char content_tables[] =
	"CREATE TABLE content (id INTEGER PRIMARY KEY, digest TEXT UNIQUE, refs INTEGER DEFAULT 0);"
	"CREATE TABLE bytes (id INTEGER PRIMARY KEY, data BLOB);";

static const char other_tables[] =
	"CREATE INDEX content_unused ON content (id) WHERE refs = 0;"
	"CREATE TABLE entry (directory TEXT, name TEXT, " STATE("") ", stamp INTEGER, racy INTEGER,"
	" inode INTEGER, made_by INTEGER, PRIMARY KEY (directory, name)) WITHOUT ROWID;"
	"CREATE INDEX entry_gap ON entry (gap) WHERE gap > 0;"
	"CREATE TABLE step (id INTEGER PRIMARY KEY AUTOINCREMENT, session TEXT, kind INTEGER,"
	" standing INTEGER, time INTEGER, open INTEGER);"
	"CREATE INDEX step_session ON step (session);"
	"CREATE TABLE change (step INTEGER, path TEXT, " STATE("old_") ", " STATE("new_") ","
	" secret INTEGER, by_tool INTEGER, PRIMARY KEY (step, path)) WITHOUT ROWID;"
	"CREATE INDEX change_path ON change (path);"
	"CREATE TABLE gap (step INTEGER, kind INTEGER, path TEXT,"
	" PRIMARY KEY (step, kind, path)) WITHOUT ROWID;"

	/* Content goes only at a commit, so that references may come and go in any order. */
	"CREATE TRIGGER content_removed AFTER DELETE ON content BEGIN"
	" DELETE FROM bytes WHERE id = old.id; END;"
	"CREATE TRIGGER entry_added AFTER INSERT ON entry BEGIN " HOLD("digest") "END;"
	"CREATE TRIGGER entry_changed AFTER UPDATE ON entry WHEN new.digest != old.digest BEGIN "
	HOLD("digest") RELEASE("digest") "END;"
	"CREATE TRIGGER entry_removed AFTER DELETE ON entry BEGIN " RELEASE("digest") "END;"
	"CREATE TRIGGER change_added AFTER INSERT ON change BEGIN "
	HOLD("old_digest") HOLD("new_digest") "END;"
	"CREATE TRIGGER change_removed AFTER DELETE ON change BEGIN "
	RELEASE("old_digest") RELEASE("new_digest") "END;"
	"CREATE TRIGGER step_removed AFTER DELETE ON step BEGIN"
	" DELETE FROM change WHERE step = old.id; DELETE FROM gap WHERE step = old.id; END;";

/* Format 1 named content by a row's id, or gave minus a gap in its place. It could drop content
 * that was still named, and give the id to other bytes. Such an id has more references than it has
 * counted, and nothing tells which of them are true. */
static const char leave_format_1[] =
	"DROP TRIGGER content_unused; DROP TRIGGER turn_removed; DROP TRIGGER entry_added;"
	"DROP TRIGGER entry_changed; DROP TRIGGER entry_removed; DROP TRIGGER change_added;"
	"DROP TRIGGER change_changed; DROP TRIGGER change_removed;"
	"DROP INDEX entry_gap; DROP INDEX change_path;"
	"ALTER TABLE entry RENAME TO entry_1; ALTER TABLE change RENAME TO change_1;"
	"ALTER TABLE gap RENAME TO gap_1;"
	"CREATE TEMP TABLE named (id INTEGER PRIMARY KEY, digest TEXT, sound INTEGER);"
	"INSERT INTO named SELECT id, digest, coalesce(refs >= uses, 0) FROM"
	" (SELECT id, count(*) AS uses FROM (SELECT content AS id FROM entry_1"
	"  UNION ALL SELECT old_content FROM change_1 UNION ALL SELECT new_content FROM change_1)"
	"  WHERE id > 0 GROUP BY id) LEFT JOIN content USING (id);"
	"UPDATE content SET refs = 0;";

#define STATE_1(prefix, digest)                                                                    \
	prefix "mode, max(-" prefix "content, 0), 0, iif(" prefix "content > 0, " digest ", '')"
/* No content has the digest 'lost'. A doubtful side of a change gets it if that side is the next to
 * be written; the other is compared with the disk first, which proves it. */
#define DIGEST_1(side, compared)                                                                   \
	"coalesce((SELECT digest FROM named WHERE id = " side "_content"                           \
	" AND (sound OR " compared ")), 'lost')"

static const char copy_format_1[] =
	"INSERT INTO entry SELECT directory, name, " STATE_1("", "digest") ", stamp, racy, inode, 0"
	" FROM entry_1 LEFT JOIN named ON id = content WHERE content <= 0 OR sound;"
	"INSERT INTO step SELECT id, session, 0, undone, 0, open FROM turn;"
	"INSERT INTO change SELECT turn, path, " STATE_1("old_", DIGEST_1("old", "undone")) ", "
	STATE_1("new_", DIGEST_1("new", "NOT undone")) ", secret, 0"
	" FROM change_1 JOIN turn ON turn.id = change_1.turn;"
	"INSERT INTO gap SELECT * FROM gap_1;"
	"DROP TABLE entry_1; DROP TABLE change_1; DROP TABLE gap_1; DROP TABLE turn;"
	"DROP TABLE named; DELETE FROM content WHERE refs = 0;";
/* clang-format on */

bool ledger_upgrade(struct ledger *l, struct err *e)
{
	struct sql *s = &l->sql;
	int64_t format = sql_run(s, "PRAGMA user_version", "");
	if (!sql_report(s, e))
		return false;
	if (format >= FORMAT)
		return format == FORMAT ||
		       fail(e, ERR_UNSUPPORTED, 0, "%s was written by a newer Zuno", s->path);
	if (!format)
		sql_execute(s, "PRAGMA auto_vacuum = FULL");
	sql_begin(s);
	sql_execute(s, format ? leave_format_1 : content_tables);
	sql_execute(s, other_tables);
	if (format)
		sql_execute(s, copy_format_1);
	sql_execute(s, "PRAGMA user_version = 2");
	return sql_commit(s, e);
}
