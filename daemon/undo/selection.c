/* The paths that a user names to restore or to leave out. */
#include "daemon/undo/selection.h"

#include "common/mem.h"
#include "common/text.h"

/* Tries the path and each directory above it, which cuts it short. Marks those that are there. */
static bool mark_ancestry(const struct strv *paths, char *path, bool *used)
{
	bool covered = false;
	for (;; *(strrchr(path, '/') ?: path) = 0) {
		size_t at = strv_seek(paths, path);
		for (; at < paths->count && str_eq(paths->items[at], path); at++) {
			covered = true;
			if (used)
				used[at] = true;
		}
		if (!*path)
			return covered;
	}
}

static bool mark(const struct strv *paths, const char *path, bool *used)
{
	AUTO(mem) char *raw = xstrdup(path);
	AUTO(buf) struct buf shown = { 0 };
	text_add_valid(&shown, path, strlen(path));
	bool covered = mark_ancestry(paths, raw, used);
	return mark_ancestry(paths, shown.data, used) || covered;
}

bool selection_covers(const struct strv *paths, const char *path)
{
	return paths->count && mark(paths, path, NULL);
}

const char *selection_find_unused(const struct strv *paths, const struct change_list *changes)
{
	AUTO(mem) bool *used = xalloc(paths->count + 1);
	for (size_t i = 0; paths->count && i < changes->count; i++)
		mark(paths, changes->items[i].path, used);
	const bool *unused = memchr(used, false, paths->count);
	return unused ? paths->items[unused - used] : NULL;
}

void selection_keep(const struct strv *paths, struct change_list *changes)
{
	AUTO(change_list) struct change_list all = TAKE(*changes, (struct change_list){ 0 });
	for (struct change *c = all.items; c < all.items + all.count; c++)
		if (selection_covers(paths, c->path))
			*PUSH(changes->items, changes->count) = TAKE(*c, (struct change){ 0 });
}
