/* Many small allocations that are freed together. */
#include "daemon/format/bash/arena.h"

enum { BLOCK_MIN = 1000, BLOCK_MAX = 64 << 10 };

struct arena_block {
	struct arena_block *previous;
	char data[];
};

void *arena_alloc(struct arena *a, size_t size)
{
	size = (size + sizeof(void *) - 1) & ~(sizeof(void *) - 1);
	if (!a->block || size > a->size - a->used) {
		a->size = !a->block ? BLOCK_MIN : a->size < BLOCK_MAX ? 2 * a->size : BLOCK_MAX;
		if (a->size < size)
			a->size = size;
		struct arena_block *block = xresize(NULL, 1, sizeof(*block) + a->size);
		block->previous = a->block;
		a->block = block;
		a->used = 0;
	}
	a->used += size;
	return memset(a->block->data + a->used - size, 0, size);
}

char *arena_copy(struct arena *a, const char *text, size_t size)
{
	return memcpy(arena_alloc(a, size + 1), text, size);
}

char *arena_take(struct arena *a, char *take_s)
{
	char *copy = arena_copy(a, take_s, strlen(take_s));
	free(take_s);
	return copy;
}

void *arena_grow(struct arena *a, void *items, size_t count, size_t size)
{
	if (!items)
		return arena_alloc(a, 4 * size);
	if (count < 4 || (count & (count - 1)) != 0)
		return items;
	return memcpy(arena_alloc(a, 2 * count * size), items, count * size);
}

void drop_arena(struct arena *a)
{
	while (a->block)
		free(TAKE(a->block, a->block->previous));
	*a = (struct arena){ 0 };
}
