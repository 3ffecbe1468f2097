/* What sessions need when the daemon starts and stops. */
#include "daemon/agent/lifecycle.h"

#include "daemon/agent/leftovers.h"
#include "daemon/agent/prune.h"
#include "daemon/agent/session.h"
#include "daemon/drafts.h"
#include "daemon/gate/git_watch.h"
#include "daemon/mcp/pool.h"
#include "daemon/tools/background.h"
#include "daemon/tools/call.h"

bool agent_recover(struct err *e)
{
	git_watch_recover();
	drafts_recover();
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
