/* The clock by which files are stamped, in nanoseconds since the epoch. Safe on any thread. */
#pragma once

#include "common/scope.h"

#include <sys/stat.h>

#define SECOND_NS INT64_C(1000000000)

int64_t file_time(struct timespec stamp);
struct timespec file_timespec(int64_t time);
int64_t file_time_statx(struct statx_timestamp stamp);

/* Each gives a time above the stamp of every earlier change, and not above that of any later one.
 * Before Linux 6.13 all changes within a tick look alike; those count as inside the span that
 * begins or ends here. */
int64_t file_clock_begin(void);
int64_t file_clock_end(void);
