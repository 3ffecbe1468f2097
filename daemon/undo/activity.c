/* When each turn's calls were running in a workspace. */
#include "daemon/undo/activity.h"

#include "common/mem.h"
#include "daemon/base/file_clock.h"

#include <pthread.h>

struct period {
	int64_t turn, start, end;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void activity_start(struct activity *a, int64_t turn)
{
	struct period period = { turn, file_clock_begin(), INT64_MAX };
	pthread_mutex_lock(&lock);
	*PUSH(a->periods, a->count) = period;
	pthread_mutex_unlock(&lock);
}

void activity_stop(struct activity *a, int64_t turn)
{
	int64_t end = file_clock_end();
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
	int64_t latest = time % SECOND_NS ? time : time + 2 * SECOND_NS;
	int64_t during = 0, earlier = 0;
	pthread_mutex_lock(&lock);
	for (size_t i = 0; i < a->count && a->periods[i].start <= latest; i++) {
		earlier = a->periods[i].turn;
		if (time < a->periods[i].end)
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
