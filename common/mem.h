/* Allocation that aborts when memory runs out. Callers bound the sizes that come from outside. */
#pragma once

#include "common/scope.h"

#define ALLOCATES __attribute__((returns_nonnull, warn_unused_result))

/* Zeroed. */
ALLOCATES void *xalloc(size_t size);
ALLOCATES void *xresize(void *memory, size_t count, size_t size);
/* NULL gives NULL. */
char *xstrdup(const char *s);
ALLOCATES char *xstrndup(const char *s, size_t size);
PRINTF(1) ALLOCATES char *xformat(const char *fmt, ...);

/* Makes room in an array of `count` items for one more. Its capacity follows from the count. */
ALLOCATES void *xgrow(void *items, size_t count, size_t size);

#define NEW(type) ((type *)xalloc(sizeof(type)))
/* Appends a zeroed item to an array that only PUSH has grown, and yields its address. */
#define PUSH(items, count)                                                                         \
	((items) = xgrow((items), (count), sizeof(__typeof__(*(items)))), &(items)[(count)++])
