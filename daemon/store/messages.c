/* A session's history and its inbox. */
#include "daemon/store/messages.h"

#include "common/id.h"
#include "daemon/store/db.h"
#include "daemon/store/events.h"

#define MESSAGES "SELECT seq, data FROM event WHERE session = ? AND type = 'message' AND "
static const char forward[] = MESSAGES "seq > ? ORDER BY seq";
static const char backward[] = MESSAGES "seq < ? ORDER BY seq DESC";

json_object *message_new(const char *role, const char *text, size_t size)
{
	json_object *message = json_strings("role", role);
	json_object *parts = json_set(message, "parts", json_object_new_array());
	json_set(json_push(parts, json_strings("type", "text")), "text", json_new_text(text, size));
	return message;
}

json_object *message_new_note(const char *text)
{
	json_object *message = message_new("user", text, strlen(text));
	json_set_bool(message, "synthetic", true);
	return message;
}

void message_text(json_object *message, struct buf *out)
{
	JSON_EACH (part, json_at(message, "parts"))
		if (str_eq(json_str(part, "type"), "text"))
			buf_add_str(out, json_str(part, "text") ?: "");
}

int64_t messages_append(const char *session, json_object *message)
{
	if (!json_at(message, "id")) {
		struct id id = id_new("msg");
		json_set_str(message, "id", id.text);
	}
	return event_append(session, "message", message);
}

static bool step(const char *sql, const char *session, int64_t *cursor, json_object **out,
		 struct err *e)
{
	AUTO(query) sqlite3_stmt *q = db_query(sql, "si", session, *cursor);
	*out = NULL;
	if (db_row(q)) {
		*cursor = sqlite3_column_int64(q, 0);
		*out = db_column_json(q, 1);
	}
	return *out || db_check(e);
}

bool messages_next(const char *session, int64_t *cursor, json_object **out, struct err *e)
{
	return step(forward, session, cursor, out, e);
}

bool messages_previous(const char *session, int64_t *cursor, json_object **out, struct err *e)
{
	return step(backward, session, cursor, out, e);
}

bool messages_page(const char *session, const struct page *p, struct buf *out, struct err *e)
{
	const char *sql = p->newest_first ? backward : forward;
	return db_page(db_query(sql, "si", session, page_bound(p)), p, out, e);
}

int64_t messages_start(const char *session)
{
	return db_run("SELECT history_start FROM session WHERE id = ?", "s", session);
}

void messages_set_start(const char *session, int64_t cursor)
{
	db_run("UPDATE session SET history_start = ?2 WHERE id = ?1", "si", session, cursor);
}

json_object *messages_last_event(const char *session, const char *type)
{
	return db_json("SELECT data FROM event WHERE session = ? AND type = ? ORDER BY seq DESC",
		       "ss", session, type);
}

void inbox_add(const char *session, const char *id, json_object *message)
{
	db_run("INSERT INTO inbox (session, id, message) VALUES (?, ?, ?)", "ssj", session, id,
	       message);
}

#define CHOSEN "FROM inbox WHERE session = ?1 AND (?2 IS NULL OR id = ?2)"

void inbox_deliver(const char *session, const char *id)
{
	AUTO(query)
	sqlite3_stmt *q = db_query("SELECT message " CHOSEN " ORDER BY seq", "ss", session, id);
	while (db_row(q)) {
		AUTO(json) json_object *message = db_column_json(q, 0);
		if (message)
			messages_append(session, message);
	}
	inbox_remove(session, id);
}

void inbox_remove(const char *session, const char *id)
{
	db_run("DELETE " CHOSEN, "ss", session, id);
}
