/* Many small allocations that are freed together. Zeroed is empty. */
#pragma once

#include "common/mem.h"

struct arena {
	struct arena_block *block;
	size_t used, size;
};

/* Zeroed. */
ALLOCATES void *arena_alloc(struct arena *a, size_t size);
/* With a NUL after it. */
ALLOCATES char *arena_copy(struct arena *a, const char *text, size_t size);
/* Moves an allocated string into the arena. */
ALLOCATES char *arena_take(struct arena *a, char *take_s);
/* As xgrow. */
ALLOCATES void *arena_grow(struct arena *a, void *items, size_t count, size_t size);
void drop_arena(struct arena *a);

#define ARENA_NEW(a, type) ((type *)arena_alloc((a), sizeof(type)))
#define ARENA_FORMAT(a, ...) arena_take((a), xformat(__VA_ARGS__))
/* As PUSH. */
#define ARENA_PUSH(a, items, count)                                                                \
	((items) = arena_grow((a), (items), (count), sizeof(__typeof__(*(items)))),                \
	 &(items)[(count)++])
