/* Releasing resources at the end of a scope, and small macros that every file uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define AUTO(kind) __attribute__((cleanup(drop_##kind)))
/* Hands a value over, leaving `empty` in its place. */
#define TAKE(v, empty)                                                                             \
	({                                                                                         \
		__auto_type taken_ = (v);                                                          \
		(v) = empty;                                                                       \
		taken_;                                                                            \
	})
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define OWNER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))
#define UNUSED __attribute__((unused))

static inline void drop_fd(int *p)
{
	if (*p >= 0)
		close(TAKE(*p, -1));
}

static inline void drop_mem(void *p)
{
	free(*(void **)p);
}

/* NULL equals only NULL. */
static inline bool str_eq(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

/* What follows prefix in s, or NULL if s does not start with it. */
static inline const char *str_after(const char *s, const char *prefix)
{
	size_t size = strlen(prefix);
	return strncmp(s, prefix, size) == 0 ? s + size : NULL;
}

static inline bool str_ends(const char *s, const char *suffix)
{
	size_t size = strlen(s), tail = strlen(suffix);
	return size >= tail && memcmp(s + size - tail, suffix, tail) == 0;
}
