/* What sessions need when the daemon starts and stops. */
#include "daemon/agent/lifecycle.h"

#include "daemon/agent/goal.h"
#include "daemon/agent/history.h"
#include "daemon/agent/prune.h"
#include "daemon/agent/turn.h"
#include "daemon/gate/git_watch.h"
#include "daemon/mcp/pool.h"
#include "daemon/store/audit.h"
#include "daemon/store/messages.h"
#include "daemon/store/requests.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"
#include "daemon/tools/background.h"
#include "daemon/tools/call.h"

/* A queued prompt has lost its environment and flags, so it joins the history and gets no turn. */
bool agent_recover(struct err *e)
{
	git_watch_recover();
	AUTO(strv) struct strv turns = { 0 }, inboxes = { 0 };
	if (!sessions_open_turns(&turns, e) || !inbox_sessions(&inboxes, e))
		return false;
	store_begin();
	audit_close_all();
	requests_abandon(NULL, NULL);
	for (size_t i = 0; i < turns.count; i += 2) {
		const char *session = turns.items[i];
		history_repair(session);
		goal_halt(session);
		sessions_set_turn(session, NULL);
		turn_record_end(session, turns.items[i + 1], "interrupted", NULL);
	}
	STRV_EACH (session, &inboxes) {
		history_repair(session);
		inbox_deliver(session, NULL);
	}
	return store_commit(e) && prune_resume(e);
}

void agent_stop_all(void)
{
	sessions_stop();
	calls_cancel(NULL);
	background_cancel(NULL, 0);
	mcp_pool_release(NULL);
}
