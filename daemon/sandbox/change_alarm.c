/* Waking the loop when an inotify instance that other threads read has news. */
#include "daemon/sandbox/change_alarm.h"

#include "common/scope.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <uv.h>

static int epoll;
static pthread_once_t opened = PTHREAD_ONCE_INIT;
static void (*ringer)(void);

static void open_epoll(void)
{
	epoll = epoll_create1(EPOLL_CLOEXEC);
}

/* Edge-triggered, since nobody reads the instance of an idle or stalled workspace. */
void change_alarm_add(int inotify)
{
	pthread_once(&opened, open_epoll);
	epoll_ctl(epoll, EPOLL_CTL_ADD, inotify,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

static void alarm_on_readable(uv_poll_t *poll, UNUSED int status, UNUSED int events)
{
	struct epoll_event news[64];
	epoll_wait(epoll, news, COUNT(news), 0);
	uv_poll_stop(poll);
	ringer();
}

void change_alarm_arm(void (*ring)(void))
{
	static uv_poll_t poll;
	pthread_once(&opened, open_epoll);
	if (!poll.loop && uv_poll_init(uv_default_loop(), &poll, epoll) < 0)
		return;
	ringer = ring;
	uv_unref((uv_handle_t *)&poll);
	uv_poll_start(&poll, UV_READABLE, alarm_on_readable);
}
