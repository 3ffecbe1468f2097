/* Deleting sessions. */
#include "daemon/store/sweep.h"

#include "daemon/store/db.h"
#include "daemon/store/events.h"

#include <uv.h>

enum { SLICE_NS = 3000000 };

#define SOME(table, condition)                                                                     \
	"DELETE FROM " table " WHERE seq IN (SELECT seq FROM " table                               \
	" WHERE session = ?" condition " LIMIT 16)"

static const char *const removals[] = {
	SOME("event", " AND type != 'session.deleted'"),
	SOME("call", ""),
	SOME("request", ""),
	SOME("inbox", ""),
	"DELETE FROM doomed WHERE session = ?",
};

static struct {
	uv_idle_t idle;
	const struct strv *sessions;
	size_t swept;
	void (*done)(const struct err *e);
	struct err failure;
	struct squeeze squeeze;
} sweep;

void sweep_doom(const char *session)
{
	AUTO(json)
	json_object *event =
		db_json("DELETE FROM session WHERE id = ? RETURNING json_object('id', id,"
			" 'location', json_object('directory', directory))",
			"s", session);
	if (!event)
		return;
	json_object *location = json_at(event, "location");
	json_set_str(location, "directory", json_str(location, "directory"));
	db_run("INSERT INTO doomed VALUES (?)", "s", session);
	event_append(session, "session.deleted", event);
}

bool sweep_doomed(struct strv *out, struct err *e)
{
	return db_strings(db_query("SELECT session FROM doomed", ""), out, e);
}

/* False when nothing is left to do. */
static bool sweep_step(void)
{
	if (sweep.swept == sweep.sessions->count) {
		AUTO(query) sqlite3_stmt *q = db_query("PRAGMA incremental_vacuum(8)", "");
		bool freed = false;
		while (db_row(q))
			freed = true;
		return freed;
	}
	for (size_t i = 0; i < COUNT(removals); i++) {
		db_run(removals[i], "s", sweep.sessions->items[sweep.swept]);
		if (sqlite3_changes(db.connection))
			return true;
	}
	sweep.swept++;
	return true;
}

static void sweep_on_compacted(void)
{
	sweep.done(sweep.failure.kind ? &sweep.failure : NULL);
}

static void sweep_on_close(UNUSED uv_handle_t *handle)
{
	disk_compact(sweep_on_compacted);
}

static void sweep_resume(void);

static void sweep_on_idle(uv_idle_t *idle)
{
	size_t swept = sweep.swept;
	uint64_t until = sweep.squeeze.cramped ? 0 : uv_hrtime() + SLICE_NS;
	bool more;
	store_begin();
	do
		more = sweep_step();
	while (more && uv_hrtime() < until);
	bool stored = store_commit(&sweep.failure);
	if (store_make_room(&sweep.squeeze, &sweep.failure, sweep_resume)) {
		sweep.swept = swept;
		uv_idle_stop(idle);
	} else if (!stored || !more) {
		uv_close((uv_handle_t *)idle, sweep_on_close);
	}
}

static void sweep_resume(void)
{
	uv_idle_start(&sweep.idle, sweep_on_idle);
}

void sweep_start(const struct strv *sessions, void (*done)(const struct err *e))
{
	sweep = (__typeof__(sweep)){ .sessions = sessions, .done = done };
	uv_idle_init(uv_default_loop(), &sweep.idle);
	sweep_resume();
}
