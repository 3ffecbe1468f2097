/* Emptying the private /tmp of sessions that nobody will go on with. */
#include "daemon/agent/expiry.h"

#include "common/defer.h"
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/agent/session.h"
#include "daemon/base/host.h"
#include "daemon/call/background.h"
#include "daemon/call/call.h"
#include "daemon/store/sessions.h"

#include <fcntl.h>
#include <stdio.h>
#include <uv.h>

#define DAY_MS INT64_C(86400000)

/* A workspace that seems gone may only be renamed, or on a disk that is not mounted. */
enum { UNUSED_DAYS = 30, ORPHANED_DAYS = 7 };

/* The disk is searched off the loop. Each find is then judged and moved away on the loop, where no
 * call can begin meanwhile, one in each round of it. The removal is off the loop again. */
static struct {
	uv_timer_t timer;
	uv_work_t work;
	struct strv sessions;
	bool running;
} expiry;

static char *bin_path(void)
{
	return path_join(host.dirs.data, "expired");
}

static void find_filled(UNUSED uv_work_t *work)
{
	AUTO(mem) char *directory = host_session_path("", NULL);
	AUTO(strv) struct strv sessions = { 0 };
	file_list(directory, &sessions);
	STRV_EACH (session, &sessions) {
		AUTO(mem) char *tmp = host_session_path(session, "tmp");
		AUTO(strv) struct strv names = { 0 };
		if (file_list(tmp, &names) && names.count)
			strv_add(&expiry.sessions, session);
	}
}

static bool has_expired(const char *id)
{
	AUTO(stored_session) struct stored_session session = { 0 };
	struct err e;
	if (session_working(id) || calls_open(id) || background_running(id) ||
	    !sessions_get(id, &session, &e))
		return false;
	int64_t days = (now_ms() - session.updated_ms) / DAY_MS;
	return days >= UNUSED_DAYS ||
	       (days >= ORPHANED_DAYS && access(session.directory, F_OK) < 0 && errno == ENOENT);
}

/* The directory itself stays, since the broker may hold a sandbox that has it mounted. */
static void move_away(const char *id)
{
	AUTO(mem) char *tmp = host_session_path(id, "tmp"), *bin = bin_path();
	AUTO(strv) struct strv names = { 0 };
	mkdir(bin, 0700);
	file_list(tmp, &names);
	STRV_EACH (name, &names) {
		AUTO(mem)
		char *from = path_join(tmp, name), *to = path_join(bin, id_new("tmp").text);
		/* A directory can change its parent only if it is writable. */
		if (rename(from, to) < 0 &&
		    fchmodat(AT_FDCWD, from, 0700, AT_SYMLINK_NOFOLLOW) == 0)
			rename(from, to);
	}
}

static void empty_bin(UNUSED uv_work_t *work)
{
	AUTO(mem) char *bin = bin_path();
	struct err ignored; /* tried again in the next round */
	file_remove_tree(bin, &ignored);
}

static void expiry_on_emptied(UNUSED uv_work_t *work, UNUSED int status)
{
	expiry.running = false;
}

static void judge_next(UNUSED void *data)
{
	size_t count = expiry.sessions.count;
	if (!count) {
		drop_strv(&expiry.sessions);
		uv_queue_work(uv_default_loop(), &expiry.work, empty_bin, expiry_on_emptied);
		return;
	}
	if (has_expired(expiry.sessions.items[count - 1]))
		move_away(expiry.sessions.items[count - 1]);
	strv_remove(&expiry.sessions, count - 1);
	defer(judge_next, NULL);
}

static void expiry_on_found(UNUSED uv_work_t *work, UNUSED int status)
{
	judge_next(NULL);
}

static void expiry_on_due(uv_timer_t *timer)
{
	if (!TAKE(expiry.running, true))
		uv_queue_work(timer->loop, &expiry.work, find_filled, expiry_on_found);
}

void expiry_start(void)
{
	uv_timer_init(uv_default_loop(), &expiry.timer);
	uv_timer_start(&expiry.timer, expiry_on_due, 0, DAY_MS);
}
