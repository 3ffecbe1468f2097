/* What each session last saw of a file, so that it overwrites nothing that it has not seen. The
 * memory is bounded, and a file that falls out of it counts as unread. Safe on any thread. */
#pragma once

#include "daemon/format/edit/lines.h"

#include <sys/stat.h>

/* A file up to this size is known by its content, and a larger one by its size and times. */
enum { SEEN_CONTENT_MAX = 1 << 20 };

struct version {
	char digest[32];
};

enum seen { SEEN_NEVER, SEEN_CURRENT, SEEN_STALE };

/* `content` is not looked at if st is larger than SEEN_CONTENT_MAX. */
struct version seen_version(const struct stat *st, struct slice content);
/* A NULL version forgets the file. */
void seen_mark(const char *session, const char *path, const struct version *v);
/* With a NULL version, a file that was seen at all is stale. */
enum seen seen_check(const char *session, const char *path, const struct version *v);
/* For when a session ends. */
void seen_forget(const char *session);
