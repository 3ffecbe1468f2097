/* When each turn's calls were running in a workspace, so that a file's change time tells whose
 * change it was. Times are those of daemon/base/file_clock.h. Safe on any thread. */
#pragma once

#include "common/scope.h"

/* Zeroed is empty. */
struct activity {
	struct period *periods;
	size_t count;
};

/* A turn has one period open at most. */
void activity_start(struct activity *a, int64_t turn);
void activity_stop(struct activity *a, int64_t turn);
/* Forgets the periods that ended before a time. */
void activity_forget(struct activity *a, int64_t before);
/* The turn that was active at a time; 0 if none was. With `or_earlier`, failing that, the last one
 * to be active before it. */
int64_t activity_owner(const struct activity *a, int64_t time, bool or_earlier);
void drop_activity(struct activity *a);
