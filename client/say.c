/* The client's own output. */
#include "client/say.h"

#include "common/file.h"
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

static void add_formatted(struct buf *out, const char *keep, const char *fmt, va_list args)
{
	AUTO(mem) char *text = NULL;
	int size = vasprintf(&text, fmt, args);
	if (size < 0)
		abort();
	text_add_visible(out, text, size, keep);
}

void say(const char *fmt, ...)
{
	AUTO(buf) struct buf line = { 0 };
	buf_add_str(&line, "zuno: ");
	va_list args;
	va_start(args, fmt);
	add_formatted(&line, "\n\t", fmt, args);
	va_end(args);
	buf_end_line(&line);
	file_write_all(STDERR_FILENO, line.data, line.size);
}

void add_visible(struct buf *out, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	add_formatted(out, "", fmt, args);
	va_end(args);
}

void add_line(struct buf *out, const char *fmt, ...)
{
	va_list args;
	va_start(args, fmt);
	add_formatted(out, "", fmt, args);
	va_end(args);
	buf_add_char(out, '\n');
}

void add_block(struct buf *out, const char *margin, const char *text)
{
	while (text && *text) {
		size_t size = strcspn(text, "\n");
		buf_add_str(out, margin);
		text_add_visible(out, text, size, "\t");
		buf_add_char(out, '\n');
		text += size + (text[size] == '\n');
	}
}

void add_time(struct buf *out, int64_t ms)
{
	char text[40];
	struct tm parts = { 0 };
	localtime_r(&(time_t){ ms / 1000 }, &parts);
	buf_add(out, text, strftime(text, sizeof(text), "%F %T", &parts));
}

void add_json(struct buf *out, json_object *value, bool indented)
{
	int layout = indented ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0;
	size_t size;
	const char *text = json_object_to_json_string_length(
		value, layout | JSON_C_TO_STRING_NOSLASHESCAPE, &size);
	/* json-c has escaped C0. Beyond ASCII the visible spelling is JSON's own, but not DEL's. */
	for (const char *del; (del = memchr(text, 0x7F, size)); text = del + 1) {
		text_add_visible(out, text, del - text, "\n");
		buf_add_str(out, "\\u007f");
		size -= del + 1 - text;
	}
	text_add_visible(out, text, size, "\n");
}

static bool print(const char *data, size_t size, struct err *e)
{
	return file_write_all(STDOUT_FILENO, data, size) ||
	       fail(e, ERR_IO, errno, "cannot write to standard output");
}

bool print_buf(const struct buf *text, struct err *e)
{
	return print(text->data, text->size, e);
}

bool print_str(const char *text, struct err *e)
{
	return print(text, strlen(text), e);
}

bool print_json(json_object *value, struct err *e)
{
	AUTO(buf) struct buf text = { 0 };
	add_json(&text, value, true);
	buf_add_char(&text, '\n');
	return print_buf(&text, e);
}
