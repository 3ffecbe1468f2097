/* When each turn's calls were running in a workspace. */
#include "daemon/undo/activity.h"

#include "common/mem.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define SECOND INT64_C(1000000000)

struct period {
	int64_t turn, start, end;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int clock_file = -1;

int64_t activity_time(struct timespec t)
{
	return t.tv_sec * SECOND + t.tv_nsec;
}

static int64_t read_clock(clockid_t clock)
{
	struct timespec t;
	clock_gettime(clock, &t);
	return activity_time(t);
}

static void open_clock_file(void)
{
	clock_file = memfd_create("clock", MFD_CLOEXEC);
}

/* Files are stamped by a clock that ticks every few milliseconds. Since Linux 6.13, one that is
 * looked at and changed again within a tick gets the exact time, and no later stamp on any file is
 * below that. Doing so here separates what came just before a call from what the call does. */
int64_t activity_now(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct stat st;
	pthread_once(&once, open_clock_file);
	for (int i = 0; i < 2; i++)
		if (futimens(clock_file, NULL) < 0 || fstat(clock_file, &st) < 0)
			return read_clock(CLOCK_REALTIME_COARSE);
	return activity_time(st.st_ctim);
}

void activity_start(struct activity *a, int64_t turn)
{
	struct period period = { turn, activity_now(), INT64_MAX };
	pthread_mutex_lock(&lock);
	*PUSH(a->periods, a->count) = period;
	pthread_mutex_unlock(&lock);
}

void activity_stop(struct activity *a, int64_t turn)
{
	int64_t end = read_clock(CLOCK_REALTIME);
	activity_now(); /* so that later changes are stamped after the end */
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < a->count; i++)
		if (a->periods[i].turn == turn && a->periods[i].end == INT64_MAX)
			a->periods[i].end = end;
	pthread_mutex_unlock(&lock);
}

void activity_forget(struct activity *a, int64_t before)
{
	pthread_mutex_lock(&lock);
	struct activity all = TAKE(*a, (struct activity){ 0 });
	for (size_t i = 0; i < all.count; i++)
		if (all.periods[i].end >= before)
			*PUSH(a->periods, a->count) = all.periods[i];
	pthread_mutex_unlock(&lock);
	drop_activity(&all);
}

int64_t activity_owner(const struct activity *a, int64_t time, bool or_earlier)
{
	/* Some file systems round down to a second, and FAT to two. */
	int64_t latest = time % SECOND ? time : time + 2 * SECOND;
	int64_t during = 0, earlier = 0;
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < a->count && a->periods[i].start <= latest; i++) {
		earlier = a->periods[i].turn;
		if (time <= a->periods[i].end)
			during = earlier;
	}
	pthread_mutex_unlock(&lock);
	return during || !or_earlier ? during : earlier;
}

void drop_activity(struct activity *a)
{
	free(a->periods);
	*a = (struct activity){ 0 };
}
