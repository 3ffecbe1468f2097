/* One line a message on stderr. */
#include "common/log.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/text.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

enum { LOG_SIZE_MAX = 1 << 20 };

static char *bounded;

/* The file is truncated rather than renamed, because other processes append to it too. */
static void shorten(void)
{
	struct stat st;
	if (!bounded || fstat(STDERR_FILENO, &st) < 0 || st.st_size < LOG_SIZE_MAX)
		return;
	AUTO(mem) char *old = xformat("%s.old", bounded);
	AUTO(fd) int from = open(bounded, O_RDONLY | O_CLOEXEC);
	AUTO(fd) int to = open(old, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	copy_file_range(from, &(off_t){ st.st_size - LOG_SIZE_MAX }, to, NULL, LOG_SIZE_MAX, 0);
	UNUSED int ignored = ftruncate(STDERR_FILENO, 0);
}

void log_keep_short(const char *path)
{
	bounded = xstrdup(path);
	shorten();
}

void log_reopen(void)
{
	AUTO(fd)
	int fd = bounded ? open(bounded, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
	if (fd >= 0)
		dup2(fd, STDERR_FILENO);
}

/* A desktop's terminals inherit JOURNAL_STREAM, so it counts only if it names our own stderr. */
static bool is_journal(void)
{
	const char *named = getenv("JOURNAL_STREAM");
	struct stat st;
	if (!named || fstat(STDERR_FILENO, &st) < 0)
		return false;
	AUTO(mem) char *actual = xformat("%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	return str_eq(named, actual);
}

void log_line(int priority, const char *fmt, ...)
{
	char message[4096];
	va_list args;
	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);

	AUTO(buf) struct buf line = { 0 };
	if (is_journal()) {
		buf_printf(&line, "<%d>", priority);
	} else {
		struct tm now;
		gmtime_r(&(time_t){ time(NULL) }, &now);
		buf_grew(&line, strftime(buf_reserve(&line, 32), 32, "%FT%TZ ", &now));
		buf_printf(&line, "%s: ", program_invocation_short_name);
	}
	text_add_visible(&line, message, strlen(message), "");
	buf_add_char(&line, '\n');
	shorten();
	file_write_all(STDERR_FILENO, line.data, line.size);
}
