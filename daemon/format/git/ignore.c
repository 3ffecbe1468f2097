/* Git's ignore rules. */
#include "daemon/format/git/ignore.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/handles.h"
#include "daemon/format/edit/lines.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>

enum { IGNORE_FILE_MAX = 1 << 20 };

struct ignore_rule {
	char *segments;	  /* each ends in a NUL, and an empty one ends them */
	char first, last; /* the bytes that a matching name starts and ends with; 0 if unknown */
	bool negated, anchored, directories_only;
};

static const char *next_segment(const char *segment)
{
	return segment + strlen(segment) + 1;
}

static struct slice trim_unescaped_spaces(struct slice line)
{
	size_t end = 0;
	for (size_t i = 0; i < line.size; i++) {
		bool escape = line.data[i] == '\\' && i + 1 < line.size;
		i += escape;
		if (escape || line.data[i] != ' ')
			end = i + 1;
	}
	return slice_part(line, 0, end);
}

static char literal(char c)
{
	return strchr("*?[]\\", c) ? '\0' : c;
}

static void add_rule(struct ignore *i, struct slice line)
{
	struct ignore_rule r = { .negated = slice_starts(line, "!") };
	line = trim_unescaped_spaces(slice_part(line, r.negated, line.size));
	r.directories_only = slice_ends(line, "/");
	line.size -= r.directories_only;
	r.anchored = memchr(line.data, '/', line.size);
	line = slice_part(line, slice_starts(line, "/"), line.size);
	if (!line.size || memmem(line.data, line.size, "//", 2))
		return;
	r.segments = memcpy(xalloc(line.size + 2), line.data, line.size);
	r.first = literal(*path_name(r.segments));
	r.last = literal(line.data[line.size - 1]);
	for (char *slash = r.segments; (slash = strchr(slash, '/'));)
		*slash++ = '\0';
	*PUSH(i->rules, i->count) = r;
}

void ignore_parse(struct ignore *i, const char *text, size_t size)
{
	struct slice all = slice_skip_bom((struct slice){ text, size });
	for (size_t at = 0, end; at < all.size; at = end) {
		end = line_end(all, at);
		if (all.data[at] != '#')
			add_rule(i, line_content(slice_part(all, at, end)));
	}
}

void ignore_read(struct ignore *i, int directory, const char *name)
{
	AUTO(buf) struct buf text = { 0 };
	AUTO(fd) int fd = open_and_read(directory, name, O_RDONLY, IGNORE_FILE_MAX, &text);
	if (fd >= 0)
		ignore_parse(i, buf_str(&text), text.size);
}

static bool segment_matches(const char *segment, const char *path)
{
	char name[NAME_MAX + 1];
	size_t size = strcspn(path, "/");
	if (size > NAME_MAX)
		return false;
	*(char *)mempcpy(name, path, size) = '\0';
	return fnmatch(segment, name, 0) == 0;
}

static const char *skip_name(const char *path)
{
	path += strcspn(path, "/");
	return path + (*path == '/');
}

/* Only the latest `**` is ever tried again, which keeps the time from growing with their number. */
static bool segments_match(const char *segment, const char *path)
{
	const char *retry_segment = NULL, *retry_path = NULL;
	while (*path) {
		if (str_eq(segment, "**")) {
			segment = retry_segment = next_segment(segment);
			retry_path = path;
			if (!*segment)
				return true;
		} else if (*segment && segment_matches(segment, path)) {
			segment = next_segment(segment);
			path = skip_name(path);
		} else if (retry_segment) {
			segment = retry_segment;
			path = retry_path = skip_name(retry_path);
		} else {
			return false;
		}
	}
	return !*segment;
}

bool ignore_matches(const struct ignore *i, const char *path, bool is_directory)
{
	const char *name = path_name(path);
	char first = *name, last = name[strlen(name) - 1];
	for (; i; i = i->outer)
		for (size_t n = i->count; n-- > 0;) {
			const struct ignore_rule *r = &i->rules[n];
			if ((r->last && r->last != last) || (r->first && r->first != first) ||
			    (r->directories_only && !is_directory))
				continue;
			if (segments_match(r->segments, r->anchored ? path + i->base : name))
				return !r->negated;
		}
	return false;
}

void drop_ignore(struct ignore *i)
{
	while (i->count)
		free(i->rules[--i->count].segments);
	free(TAKE(i->rules, NULL));
}
