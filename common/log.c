/* One line a message on stderr. */
#include "common/log.h"

#include "common/file.h"
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

void log_line(int priority, const char *fmt, ...)
{
	char message[4096];
	va_list args;
	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);

	AUTO(buf) struct buf line = { 0 };
	if (getenv("JOURNAL_STREAM")) {
		buf_printf(&line, "<%d>", priority);
	} else {
		struct tm now;
		gmtime_r(&(time_t){ time(NULL) }, &now);
		buf_grew(&line, strftime(buf_reserve(&line, 32), 32, "%FT%TZ ", &now));
		buf_printf(&line, "%s: ", program_invocation_short_name);
	}
	text_add_visible(&line, message, strlen(message), "");
	buf_add_char(&line, '\n');
	file_write_all(STDERR_FILENO, line.data, line.size);
}
