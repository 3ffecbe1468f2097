/* Stored sessions. */
#include "daemon/store/sessions.h"

#include "common/mem.h"
#include "daemon/store/db.h"
#include "daemon/store/events.h"

#include <sys/param.h>

/* One printf costs a third of the same json_object(). */
#define SHOWN                                                                                      \
	"printf('{\"id\":\"%s\",\"title\":%s,\"location\":{\"directory\":%s},\"agent\":%s,"        \
	"\"model\":%s,\"kind\":\"%s\",\"parentID\":%s,\"status\":\"%s\",\"time\":{\"created\":%d," \
	"\"updated\":%d,\"archived\":%s},\"usage\":{\"input\":%d,\"output\":%d,\"cacheRead\":%d,"  \
	"\"cacheWrite\":%d,\"reasoning\":%d},\"cost\":%.12g,\"context\":%d,\"todos\":%s,"          \
	"\"goal\":%s}', id, json_quote(title), json_quote(directory), json_quote(agent),"          \
	" json_quote(model), kind, json_quote(parent), iif(turn IS NULL, 'idle', 'busy'),"         \
	" created, updated / 1000, ifnull(archived, 'null'), input, output, cache_read,"           \
	" cache_write, reasoning, cost, context, ifnull(todos, '[]'), ifnull(goal, 'null'))"

static int64_t next_stamp_us(void)
{
	static int64_t last;
	return last = MAX(last + 1, now_ms() * 1000);
}

json_object *sessions_show(const char *id)
{
	json_object *session = db_json("SELECT " SHOWN " FROM session WHERE id = ?", "s", id);
	/* JSON must be UTF-8, which a directory's name need not be. */
	json_object *location = json_at(session, "location");
	if (location)
		json_set_str(location, "directory", json_str(location, "directory"));
	return session;
}

static void tell(const char *id, const char *type)
{
	AUTO(json) json_object *session = sessions_show(id);
	if (session)
		event_append(id, type, session);
}

bool sessions_create(const struct session_fields *f, struct id *out, struct err *e)
{
	*out = id_new("ses");
	store_begin();
	db_run("INSERT INTO session (id, parent, kind, directory, title, agent, model, created,"
	       " updated) VALUES (?, ?, ?, ?, ?, ?, ?, ?8 / 1000, ?8)",
	       "sssssssi", out->text, f->parent, f->kind, f->directory, f->title, f->agent,
	       f->model, next_stamp_us());
	tell(out->text, "session.created");
	return store_commit(e);
}

bool sessions_get(const char *id, struct stored_session *out, struct err *e)
{
	static const char sql[] =
		"SELECT parent, kind, directory, agent, model, archived IS NOT NULL, updated / 1000,"
		" context, input + cache_write + output, todos, goal FROM session WHERE id = ?";
	AUTO(query) sqlite3_stmt *q = db_query(sql, "s", id);
	if (!db_row(q))
		return db_check(e) && fail(e, ERR_NOT_FOUND, 0,
					   "there is no session %s; see `zuno session list`", id);
	*out = (struct stored_session){ .id = id_from(id),
					.parent = id_from(sql_text(q, 0)),
					.kind = xstrdup(sql_text(q, 1)),
					.directory = xstrdup(sql_text(q, 2)),
					.agent = xstrdup(sql_text(q, 3)),
					.model = xstrdup(sql_text(q, 4)),
					.archived = sqlite3_column_int(q, 5),
					.updated_ms = sqlite3_column_int64(q, 6),
					.context_tokens = sqlite3_column_int64(q, 7),
					.spent_tokens = sqlite3_column_int64(q, 8),
					.todos = db_column_json(q, 9),
					.goal = db_column_json(q, 10) };
	return db_check(e);
}

void drop_stored_session(struct stored_session *s)
{
	free(s->kind);
	free(s->directory);
	free(s->agent);
	free(s->model);
	drop_json(&s->todos);
	drop_json(&s->goal);
	*s = (struct stored_session){ 0 };
}

bool session_usable(const struct stored_session *s, struct err *e)
{
	return !s->archived ||
	       fail(e, ERR_CONFLICT, 0,
		    "the session is archived; run `zuno session restore %s` first", s->id.text);
}

bool sessions_for_exec(const char *directory, const char *agent, struct id *out, struct err *e)
{
	AUTO(strv) struct strv found = { 0 };
	if (!db_strings(db_query("SELECT id FROM session WHERE directory = ? AND kind = ? AND"
				 " (archived IS NULL) = 1 ORDER BY updated DESC LIMIT 1",
				 "ss", directory, SESSION_EXEC),
			&found, e))
		return false;
	if (found.count) {
		*out = id_from(found.items[0]);
		return true;
	}
	struct session_fields fields = { SESSION_EXEC, directory, agent, .title = "zuno exec" };
	return sessions_create(&fields, out, e);
}

#define LISTED(index, condition)                                                                   \
	"SELECT updated, " SHOWN " FROM session INDEXED BY " index " WHERE " condition             \
	" AND (archived IS NULL) = ?3 AND updated < ?4 AND within(directory, ?5)"                  \
	" ORDER BY updated DESC"

bool sessions_page(const struct session_filter *f, const struct page *p, struct buf *out,
		   struct err *e)
{
	const char *sql = LISTED("session_recent", "(?2 IS NULL OR kind = ?2)");
	if (f->directory)
		sql = f->kind ? LISTED("session_kind", "directory = ?1 AND kind = ?2")
			      : LISTED("session_place", "directory = ?1");
	return db_page(db_query(sql, "ssiil", f->directory, f->kind, (int64_t)!f->archived,
				p->cursor ?: INT64_MAX, f->roots),
		       p, out, e);
}

bool sessions_older_than(int64_t time_ms, const struct strv *roots, bool with_archived,
			 struct strv *out, struct err *e)
{
	return db_strings(
		db_query(
			"SELECT id FROM session s WHERE parent IS NULL AND updated / 1000 <= ?1 AND"
			" within(directory, ?2) AND (?3 OR archived IS NULL) AND NOT EXISTS (SELECT 1"
			" FROM session WHERE parent = s.id AND updated / 1000 > ?1) ORDER BY updated",
			"ili", time_ms, roots, (int64_t)with_archived),
		out, e);
}

bool sessions_family(const char *id, struct strv *out, struct err *e)
{
	return db_strings(
		db_query("WITH RECURSIVE family (id) AS (VALUES (?) UNION SELECT session.id"
			 " FROM session JOIN family ON parent = family.id)"
			 " SELECT id FROM family",
			 "s", id),
		out, e);
}

static void tell_if_changed(const char *id)
{
	if (sqlite3_changes(db.connection))
		tell(id, "session.updated");
}

void sessions_select(const char *id, const char *agent, const char *model)
{
	db_run("UPDATE session SET agent = ifnull(?2, agent), model = ifnull(?3, model) WHERE id = ?1"
	       " AND (agent != ifnull(?2, agent) OR model IS NOT ifnull(?3, model))",
	       "sss", id, agent, model);
	tell_if_changed(id);
}

void sessions_set_plan(const char *id, json_object *todos, json_object *goal)
{
	db_run("UPDATE session SET todos = ifnull(?2, todos), goal = ifnull(?3, goal) WHERE id = ?1",
	       "sjj", id, todos, goal);
	tell_if_changed(id);
}

void sessions_set_archived(const char *id, bool archived)
{
	db_run("UPDATE session SET archived = nullif(?2, 0) WHERE id = ?1 AND"
	       " (archived IS NULL) = (?2 > 0)",
	       "si", id, archived ? now_ms() : 0);
	tell_if_changed(id);
}

void sessions_suggest_title(const char *id, const char *title)
{
	db_run("UPDATE session SET title = ?2 WHERE id = ?1 AND title IS NULL", "ss", id, title);
	tell_if_changed(id);
}

void sessions_touch(const char *id)
{
	db_run("UPDATE session SET updated = ?2 WHERE id = ?1", "si", id, next_stamp_us());
}

void sessions_set_turn(const char *id, const char *prompt)
{
	db_run("UPDATE session SET turn = ?2, updated = ?3 WHERE id = ?1", "ssi", id, prompt,
	       next_stamp_us());
}

struct id sessions_turn(const char *id)
{
	AUTO(query) sqlite3_stmt *q = db_query("SELECT turn FROM session WHERE id = ?", "s", id);
	return id_from(db_row(q) ? sql_text(q, 0) : NULL);
}

bool sessions_directories(struct strv *out, struct err *e)
{
	return db_strings(db_query("SELECT DISTINCT directory FROM session", ""), out, e);
}

bool sessions_unfinished(struct strv *out, struct err *e)
{
	return db_strings(
		db_query(
			"SELECT id FROM session INDEXED BY session_open WHERE turn IS NOT NULL"
			" UNION SELECT session FROM call INDEXED BY call_open WHERE outcome IS NULL"
			" UNION SELECT session FROM request INDEXED BY request_pending"
			" WHERE response IS NULL AND NOT abandoned UNION SELECT session FROM inbox",
			""),
		out, e);
}

void sessions_add_usage(const char *id, json_object *message, int64_t context)
{
	json_object *usage = json_at(message, "usage");
	db_run("UPDATE session SET context = iif(id = ?1, ?2, context), input = input + ?3, output = output + ?4,"
	       " cache_read = cache_read + ?5, cache_write = cache_write + ?6,"
	       " reasoning = reasoning + ?7, cost = cost + ?8"
	       " WHERE id IN (?1, (SELECT parent FROM session WHERE id = ?1))",
	       "siiiiiid", id, context, json_int(usage, "input", 0), json_int(usage, "output", 0),
	       json_int(usage, "cacheRead", 0), json_int(usage, "cacheWrite", 0),
	       json_int(usage, "reasoning", 0), json_object_get_double(json_at(message, "cost")));
}
