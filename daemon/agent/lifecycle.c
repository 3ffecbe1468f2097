/* What sessions need when the daemon starts and stops. */
#include "daemon/agent/lifecycle.h"

#include "daemon/agent/delegation.h"
#include "daemon/agent/expiry.h"
#include "daemon/agent/goal.h"
#include "daemon/agent/leftovers.h"
#include "daemon/agent/prune.h"
#include "daemon/agent/session.h"
#include "daemon/base/drafts.h"
#include "daemon/call/background.h"
#include "daemon/call/call.h"
#include "daemon/call/tool_table.h"
#include "daemon/files/commit_recovery.h"
#include "daemon/mcp/pool.h"
#include "daemon/process/saved_output_quota.h"
#include "daemon/sandbox/command_watch.h"
#include "daemon/store/sessions.h"
#include "daemon/store/store.h"
#include "daemon/undo/sweep.h"

static void tell_session(const char *id, const char *text)
{
	AUTO(stored_session) struct stored_session session = { 0 };
	struct err deleted;
	if (!sessions_get(id, &session, &deleted))
		return;
	store_begin();
	session_note(id, text);
	store_commit_or_log();
}

void agent_register_tools(void)
{
	tools_register((const struct tool *const[]){ &tool_goal, &tool_task, &tool_job, NULL });
}

bool agent_recover(struct err *e)
{
	command_watch_recover();
	steps_recover(tell_session);
	drafts_recover();
	saved_quota_survey();
	expiry_start();
	sweep_soon();
	leftovers_watch();
	return prune_resume(e);
}

void agent_stop_all(void)
{
	sessions_stop();
	calls_cancel(NULL);
	background_cancel(NULL, 0);
	mcp_pool_release(NULL);
}
