/* Closing what a crash or a failed commit has left open. */
#include "daemon/agent/leftovers.h"

#include "common/log.h"
#include "daemon/agent/goal.h"
#include "daemon/agent/history.h"
#include "daemon/agent/turn.h"
#include "daemon/call/call.h"
#include "daemon/store/audit.h"
#include "daemon/store/requests.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"

#include <uv.h>

enum { RETRY_MS = 1000 };

/* Only sessions that had something open at a failure are looked at, once their work has ended. */
static struct strv suspects;
static bool unsearched;
static uv_timer_t retry;

static bool is_at_work(const char *session)
{
	return session_working(session) || calls_open(session);
}

/* A queued prompt has lost its environment and flags, so it joins the history and gets no turn. */
static bool close_session(const char *session, struct err *e)
{
	store_begin();
	struct id turn = sessions_turn(session);
	audit_close_open(session);
	requests_abandon_all(session);
	history_deliver(session, NULL);
	if (*turn.text) {
		goal_halt(session);
		sessions_set_turn(session, NULL);
		turn_record_end(session, turn.text, "interrupted", NULL);
	}
	return store_commit(e);
}

static bool close_suspects(struct err *e)
{
	if (unsearched) {
		drop_strv(&suspects);
		if (!sessions_unfinished(&suspects, e))
			return false;
		unsearched = false;
	}
	for (size_t i = suspects.count; i-- > 0;) {
		if (is_at_work(suspects.items[i]))
			continue;
		if (!close_session(suspects.items[i], e))
			return false;
		strv_remove(&suspects, i);
	}
	return true;
}

static void leftovers_on_retry(uv_timer_t *timer)
{
	struct err told_already;
	if (close_suspects(&told_already) && !suspects.count)
		uv_timer_stop(timer);
}

static void leftovers_on_failure(void)
{
	unsearched = true;
	if (!uv_is_active((uv_handle_t *)&retry))
		uv_timer_start(&retry, leftovers_on_retry, RETRY_MS, RETRY_MS);
}

void leftovers_watch(void)
{
	struct err e;
	uv_timer_init(uv_default_loop(), &retry);
	store_watch_failures(leftovers_on_failure);
	unsearched = true;
	if (!close_suspects(&e))
		log_line(LOG_ERR, "cannot yet close what the last daemon left open: %s", e.msg);
}

bool leftovers_close(const char *session, struct err *e)
{
	return !uv_is_active((uv_handle_t *)&retry) || is_at_work(session) ||
	       close_session(session, e);
}
