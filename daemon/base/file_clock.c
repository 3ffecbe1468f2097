/* The clock by which files are stamped. */
#include "daemon/base/file_clock.h"

#include <pthread.h>
#include <sys/mman.h>
#include <time.h>

static int clock_file = -1;

int64_t file_time(struct timespec stamp)
{
	return stamp.tv_sec * SECOND_NS + stamp.tv_nsec;
}

struct timespec file_timespec(int64_t time)
{
	return (struct timespec){ time / SECOND_NS, time % SECOND_NS };
}

int64_t file_time_statx(struct statx_timestamp stamp)
{
	return file_time((struct timespec){ stamp.tv_sec, stamp.tv_nsec });
}

static void open_clock_file(void)
{
	clock_file = memfd_create("zuno-clock", MFD_CLOEXEC);
}

/* 0 on failure. */
static int64_t touch(void)
{
	struct stat st;
	if (futimens(clock_file, NULL) < 0 || fstat(clock_file, &st) < 0)
		return 0;
	return file_time(st.st_ctim);
}

/* The clock ticks every few milliseconds. Since Linux 6.13, a file that is looked at and changed
 * again within a tick gets the exact time, and no later stamp on any file is below that. */
static int64_t dividing_time(clockid_t fallback)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, open_clock_file);
	int64_t first = touch();
	int64_t second = touch();
	if (second > first)
		return second;
	struct timespec now;
	clock_gettime(fallback, &now);
	return file_time(now);
}

int64_t file_clock_begin(void)
{
	return dividing_time(CLOCK_REALTIME_COARSE);
}

int64_t file_clock_end(void)
{
	return dividing_time(CLOCK_REALTIME);
}
