/* Paths as text. */
#include "common/path.h"

#include "common/buf.h"
#include "common/mem.h"

#include <limits.h>
#include <uv.h>

char *path_join(const char *base, const char *name)
{
	struct buf joined = { 0 };
	if (*name != '/') {
		buf_add_str(&joined, base);
		if (*base && !str_ends(base, "/"))
			buf_add_char(&joined, '/');
	}
	buf_add_str(&joined, name);
	return buf_take(&joined);
}

char *path_clean(const char *base, const char *name)
{
	char *path = path_join(base, name);
	char *start = path + (*path == '/'), *floor = start, *end = start;
	for (const char *at = start; *at;) {
		size_t size = strcspn(at, "/");
		const char *segment = at;
		at += size + (at[size] == '/');
		bool up = size == 2 && segment[0] == '.' && segment[1] == '.';
		if (up && end > floor) {
			while (end > floor && *--end != '/') {
			}
		} else if (size > (*segment == '.') && !(up && start > path)) {
			if (end > start)
				*end++ = '/';
			end = (char *)memmove(end, segment, size) + size;
			floor = up ? end : floor;
		}
	}
	*end = 0;
	return path;
}

char *path_expand(const char *base, const char *home, const char *name)
{
	static const char *const spellings[] = { "~", "$HOME", "${HOME}" };
	for (size_t i = 0; i < COUNT(spellings); i++) {
		const char *rest = str_after(name, spellings[i]);
		if (rest && (!*rest || *rest == '/'))
			return path_clean(home, rest + strspn(rest, "/"));
	}
	return path_clean(base, name);
}

char *path_parent(const char *path)
{
	size_t size = path_name(path) - path;
	return xstrndup(path, size > 1 ? size - 1 : size);
}

const char *path_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash ? slash + 1 : path;
}

const char *path_within(const char *path, const char *root)
{
	const char *rest = str_after(path, root);
	if (!rest || !*rest || str_eq(root, "/"))
		return rest;
	return *rest == '/' ? rest + 1 : NULL;
}

bool path_within_any(const char *path, const struct strv *roots)
{
	STRV_EACH (root, roots)
		if (path && path_within(path, root))
			return true;
	return false;
}

char *path_sibling(const char *name)
{
	char self[PATH_MAX];
	size_t size = sizeof(self);
	if (uv_exepath(self, &size) < 0)
		return NULL;
	AUTO(mem) char *directory = path_parent(self);
	return path_join(directory, name);
}
