/* Hearing at once of a change to what Git runs. */
#include "daemon/sandbox/git/alarm.h"

#include "common/mem.h"
#include "daemon/sandbox/watched_tree.h"

#include <sys/inotify.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <uv.h>

enum {
	FIRST_MS = 5,
	TICK_MS = 250,
	/* The alarm rests for this many times as long as it worked, so that neither a busy command
	 * nor hundreds of repositories can keep the loop to themselves. */
	REST_FACTOR = 3,
	TICK_FACTOR = 100,
};

struct alarm {
	uv_timer_t timer;
	uv_poll_t polls[2]; /* of `inotify` and of the trees */
	size_t poll_count, open_handles;
	uv_fs_t closing;
	int inotify, highest_watch;
	bool listening, due;
	uint64_t rested_at, tick_at;
	void (*ring)(void);
};

static struct alarm *current;

static void alarm_on_timer(uv_timer_t *timer);

static void wake_at(struct alarm *a, uint64_t when)
{
	uint64_t now = uv_now(uv_default_loop());
	uv_timer_start(&a->timer, alarm_on_timer, when > now ? when - now : 0, 0);
}

static void alarm_on_readable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	struct alarm *a = poll->data;
	uv_poll_stop(poll);
	wake_at(a, a->rested_at);
}

static void add_poll(struct alarm *a, int fd)
{
	uv_poll_t *poll = &a->polls[a->poll_count];
	if (fd < 0 || uv_poll_init(uv_default_loop(), poll, fd) < 0)
		return;
	poll->data = a;
	uv_unref((uv_handle_t *)poll);
	a->poll_count++;
}

static bool take_events(const struct alarm *a)
{
	char events[32 << 10];
	return read(a->inotify, events, sizeof(events)) > 0;
}

static void alarm_on_timer(uv_timer_t *timer)
{
	struct alarm *a = timer->data;
	uv_loop_t *loop = uv_default_loop();
	if (!TAKE(a->listening, true)) {
		a->inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		add_poll(a, a->inotify);
		add_poll(a, git_tree_fd());
	}
	uv_update_time(loop);
	uint64_t began = uv_now(loop);
	bool behind = !git_tree_follow(&a->due);
	bool rings = take_events(a) || a->due || began >= a->tick_at;
	a->due = false;
	if (rings)
		a->ring();

	uv_update_time(loop);
	uint64_t now = uv_now(loop), worked = now - began;
	a->rested_at = now + MAX(1, REST_FACTOR * worked);
	if (rings)
		a->tick_at = now + MAX(TICK_MS, TICK_FACTOR * worked);
	for (size_t i = 0; i < a->poll_count; i++)
		uv_poll_start(&a->polls[i], UV_READABLE, alarm_on_readable);
	wake_at(a, behind || a->due ? a->rested_at : a->tick_at);
}

void git_alarm_start(void (*ring)(void))
{
	if (!current) {
		current = NEW(struct alarm);
		*current = (struct alarm){ .timer.data = current, .inotify = -1, .ring = ring };
		uv_timer_init(uv_default_loop(), &current->timer);
		uv_unref((uv_handle_t *)&current->timer);
	}
	if (TAKE(current->due, true))
		return;
	uv_update_time(uv_default_loop());
	wake_at(current, MAX(current->rested_at, uv_now(uv_default_loop()) + FIRST_MS));
}

void git_alarm_watch(const char *path)
{
	struct stat st;
	if (lstat(path, &st) < 0)
		return;
	uint32_t changes = S_ISDIR(st.st_mode) ? IN_CREATE | IN_MOVED_TO
					       : IN_MODIFY | IN_CLOSE_WRITE | IN_MOVE_SELF;
	int id = inotify_add_watch(current->inotify, path, changes | IN_ATTRIB | IN_DONT_FOLLOW);
	current->due |= id > current->highest_watch;
	current->highest_watch = MAX(current->highest_watch, id);
}

static void alarm_on_inotify_closed(uv_fs_t *request)
{
	uv_fs_req_cleanup(request);
	free(OWNER(request, struct alarm, closing));
}

/* Closing an inotify instance waits for the kernel, so that is done off the loop. */
static void alarm_on_close(uv_handle_t *handle)
{
	struct alarm *a = handle->data;
	if (--a->open_handles)
		return;
	if (a->inotify < 0)
		free(a);
	else
		uv_fs_close(uv_default_loop(), &a->closing, a->inotify, alarm_on_inotify_closed);
}

void git_alarm_stop(void)
{
	struct alarm *a = TAKE(current, NULL);
	a->open_handles = 1 + a->poll_count;
	uv_close((uv_handle_t *)&a->timer, alarm_on_close);
	for (size_t i = 0; i < a->poll_count; i++)
		uv_close((uv_handle_t *)&a->polls[i], alarm_on_close);
}
