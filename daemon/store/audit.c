/* The record of every call. */
#include "daemon/store/audit.h"

#include "daemon/store/db.h"
#include "daemon/store/events.h"

int64_t audit_record(int64_t row, const char *session, json_object *record)
{
	if (row) {
		db_run("UPDATE call SET record = ?2 WHERE seq = ?1", "ij", row, record);
		return row;
	}
	db_run("INSERT INTO call (session, record) VALUES (?, ?)", "sj", session, record);
	return sqlite3_last_insert_rowid(db.connection);
}

void audit_close(int64_t row, json_object *outcome)
{
	db_run("UPDATE call SET outcome = ?2 WHERE seq = ?1", "ij", row, outcome);
}

#define OPEN " WHERE session = ? AND outcome IS NULL"

void audit_close_open(const char *session)
{
	AUTO(query)
	sqlite3_stmt *q =
		db_query("SELECT record FROM call INDEXED BY call_open" OPEN, "s", session);
	while (db_row(q)) {
		AUTO(json) json_object *record = db_column_json(q, 0);
		AUTO(json)
		json_object *event = json_strings("callID", json_str(record, "id"), "tool",
						  json_str(record, "tool"), "title",
						  json_str(record, "title"), "status", "uncertain");
		event_append(session, "call.finished", event);
	}
	db_run("UPDATE call INDEXED BY call_open SET outcome = json_object('status', 'uncertain',"
	       " 'error', 'the daemon ended, or could not write, while this call was open')" OPEN,
	       "s", session);
}

#define ENTRIES                                                                                    \
	"SELECT seq, json_patch(record, ifnull(outcome, '{\"status\":\"open\"}')) FROM call"       \
	" WHERE session = ? AND "

bool audit_page(const char *session, const struct page *p, struct buf *out, struct err *e)
{
	const char *sql = p->newest_first ? ENTRIES "seq < ? ORDER BY seq DESC"
					  : ENTRIES "seq > ? ORDER BY seq";
	return db_page(db_query(sql, "si", session, page_bound(p)), p, out, e);
}
