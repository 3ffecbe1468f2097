/* What is true of this daemon as a whole. */
#include "daemon/base/host.h"

#include "common/mem.h"

struct host host;

static size_t holds;
static void (*watcher)(void);

char *host_session_path(const char *session, const char *name)
{
	return xformat("%s/sessions/%s%s%s", host.dirs.data, session, name ? "/" : "", name ?: "");
}

void host_hold(void)
{
	if (holds++ == 0 && watcher)
		watcher();
}

void host_release(void)
{
	if (--holds == 0 && watcher)
		watcher();
}

bool host_busy(void)
{
	return holds > 0;
}

void host_watch(void (*on_change)(void))
{
	watcher = on_change;
}
