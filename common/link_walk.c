/* Resolving a path a name at a time. */
#include "common/link_walk.h"

#include "common/mem.h"
#include "common/path.h"

#include <assert.h>
#include <limits.h>
#include <sys/param.h>

enum { LINKS_MAX = 40 };

static void go_up(struct link_walk *w)
{
	buf_cut(&w->path, MAX(strrchr(w->path.data, '/') - w->path.data, 1));
}

struct link_walk link_walk_start(const char *directory, const char *way)
{
	struct link_walk w = { .way = xformat("/%s", way) };
	w.rest = w.way;
	link_walk_move(&w, *way == '/' ? "/" : directory);
	return w;
}

bool link_walk_next(struct link_walk *w)
{
	while (*(w->rest += strspn(w->rest, "/"))) {
		size_t size = strcspn(w->rest, "/");
		const char *name = TAKE(w->rest, w->rest + size);
		if (size > 2 || strncmp(name, "..", size) != 0) {
			buf_printf(&w->path, "%s%.*s", w->path.size > 1 ? "/" : "", (int)size,
				   name);
			return true;
		}
		if (size == 2)
			go_up(w);
	}
	return false;
}

void link_walk_move(struct link_walk *w, const char *path)
{
	assert(*path == '/');
	buf_cut(&w->path, 0);
	buf_add_str(&w->path, path);
}

bool link_walk_is_spent(const struct link_walk *w)
{
	return w->links == LINKS_MAX;
}

void link_walk_follow(struct link_walk *w, const char *target)
{
	assert(!link_walk_is_spent(w));
	w->links++;
	go_up(w);
	if (*target == '/')
		link_walk_move(w, "/");
	char *way = xformat("/%s%s", target, w->rest);
	free(w->way);
	w->rest = w->way = way;
}

char *link_walk_result(const struct link_walk *w)
{
	return path_clean(w->path.data, w->rest + strspn(w->rest, "/"));
}

void drop_link_walk(struct link_walk *w)
{
	drop_buf(&w->path);
	free(w->way);
}

char *link_read(const char *path)
{
	char target[PATH_MAX];
	ssize_t size = readlink(path, target, sizeof(target));
	return size > 0 ? xstrndup(target, size) : NULL;
}
