/* Stored requests to the user. */
#include "daemon/store/requests.h"

#include "common/mem.h"
#include "daemon/store/db.h"
#include "daemon/store/events.h"

static void tell(const char *kind, const char *what, json_object *body, json_object *data)
{
	AUTO(mem) char *type = xformat("%s.%s", kind, what);
	const char *session = json_str(body, "sessionID"), *root = json_str(body, "rootID");
	event_append(session, type, data);
	if (!str_eq(root, session))
		event_append(root, type, data);
}

static void tell_reply(const char *kind, json_object *body, json_object *response)
{
	AUTO(json) json_object *data = json_strings("id", json_str(body, "id"));
	json_set(data, "response", json_object_get(response));
	tell(kind, "replied", body, data);
}

void requests_add(const char *kind, json_object *body, json_object *response)
{
	db_run("INSERT INTO request (id, kind, session, root, response, body)"
	       " VALUES (?, ?, ?, ?, ?, ?)",
	       "ssssjj", json_str(body, "id"), kind, json_str(body, "sessionID"),
	       json_str(body, "rootID"), response, body);
	if (response)
		tell_reply(kind, body, response);
	else
		tell(kind, "asked", body, body);
}

void requests_settle(const char *kind, json_object *body, json_object *response)
{
	db_run("UPDATE request SET response = ?2 WHERE id = ?1 AND response IS NULL", "sj",
	       json_str(body, "id"), response);
	tell_reply(kind, body, response);
}

void requests_abandon(const char *kind, json_object *body)
{
	const char *id = json_str(body, "id");
	db_run("UPDATE request SET abandoned = 1 WHERE id = ? AND response IS NULL", "s", id);
	AUTO(json) json_object *data = json_strings("id", id);
	tell(kind, "abandoned", body, data);
}

void requests_abandon_all(const char *session)
{
	AUTO(query)
	sqlite3_stmt *q = db_query("SELECT kind, body FROM request WHERE session = ? AND"
				   " response IS NULL AND NOT abandoned",
				   "s", session);
	while (db_row(q)) {
		AUTO(json) json_object *body = db_column_json(q, 1);
		AUTO(mem) char *kind = xstrdup(sql_text(q, 0));
		if (body)
			requests_abandon(kind, body);
	}
}

void requests_shelve(const char *session)
{
	db_run("UPDATE request SET abandoned = 2 WHERE root = ? AND abandoned = 1", "s", session);
}

bool requests_pending(const char *kind, const char *session, const char *id, json_object **out,
		      struct err *e)
{
	*out = db_json("SELECT body FROM request INDEXED BY request_pending WHERE id = ?3 AND"
		       " response IS NULL AND kind = ?1 AND ?2 IN (session, root)",
		       "sss", kind, session, id);
	return *out ||
	       (db_check(e) && fail(e, ERR_NOT_FOUND, 0,
				    "%s is not pending in this session: it has been answered, "
				    "or never existed",
				    id));
}

#define LISTED(place, condition)                                                                   \
	"SELECT " place " AS place, json_set(body, '$.response', json(response), '$.abandoned',"   \
	" json(iif(abandoned, 'true', 'false'))) FROM request WHERE kind = ?1 AND"                 \
	" (session = ?2 OR root = ?2) AND place > ?3" condition " ORDER BY place"

bool requests_page(const char *kind, const char *session, bool all, const struct page *p,
		   struct buf *out, struct err *e)
{
	const char *sql =
		all ? LISTED("seq", "")
		    : LISTED("(abandoned << 48) + seq", " AND response IS NULL AND abandoned < 2");
	return db_page(db_query(sql, "ssi", kind, session, p->cursor), p, out, e);
}
