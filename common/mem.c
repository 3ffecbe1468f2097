/* Allocation that aborts when memory runs out. */
#include "common/mem.h"

#include <stdarg.h>
#include <stdio.h>

static void *checked(void *memory)
{
	if (memory)
		return memory;
	fputs("zuno: out of memory\n", stderr);
	abort();
}

void *xalloc(size_t size)
{
	return checked(calloc(1, size ? size : 1));
}

void *xresize(void *memory, size_t count, size_t size)
{
	return checked(reallocarray(memory, count ? count : 1, size));
}

char *xstrdup(const char *s)
{
	return s ? checked(strdup(s)) : NULL;
}

char *xstrndup(const char *s, size_t size)
{
	return checked(strndup(s, size));
}

char *xformat(const char *fmt, ...)
{
	char *text = NULL;
	va_list args;
	va_start(args, fmt);
	int size = vasprintf(&text, fmt, args);
	va_end(args);
	return checked(size < 0 ? NULL : text);
}

void *xgrow(void *items, size_t count, size_t size)
{
	if (!items || (count >= 4 && (count & (count - 1)) == 0))
		items = xresize(items, count < 4 ? 4 : count * 2, size);
	memset((char *)items + count * size, 0, size);
	return items;
}
