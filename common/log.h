/* One line a message on stderr, with a time stamp, or with a priority when that is the journal. */
#pragma once

#include "common/scope.h"

#include <syslog.h>

/* priority is LOG_ERR, LOG_WARNING or LOG_INFO. Control characters are spelled out. */
PRINTF(2) void log_line(int priority, const char *fmt, ...);
/* Says that stderr appends to this file. Past 1 MiB, its content moves to PATH.old. */
void log_keep_short(const char *path);
/* Makes that file anew if it has been removed. */
void log_reopen(void);
