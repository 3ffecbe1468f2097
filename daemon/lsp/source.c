/* A file's text on its way to or from a language server. */
#include "daemon/lsp/source.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"
#include "daemon/permission/path_rules.h"

#include <fcntl.h>
#include <inttypes.h>

enum { EXCERPT_MAX = 400 };

static bool too_large(const char *path, struct err *e)
{
	return fail(e, ERR_TOO_LARGE, 0, "%s is over %d MiB, the most that a language server gets",
		    path, SOURCE_SIZE_MAX >> 20);
}

bool source_set(struct source *s, const char *path, struct slice content, struct err *e)
{
	if (content.size > SOURCE_SIZE_MAX)
		return too_large(path, e);
	if (memchr(content.data, 0, content.size))
		return fail(e, ERR_INVALID, 0, "%s is not UTF-8 text", path);
	s->path = xstrdup(path);
	lsp_add_text(&s->text, content);
	s->lines = lines_split(slice_of_buf(&s->text));
	return true;
}

bool source_read(struct source *s, const struct pinned *p, struct err *e)
{
	AUTO(fd) int fd = -1;
	AUTO(buf) struct buf content = { 0 };
	struct stat st;
	if (!pinned_open(p, O_RDONLY, &fd, &st, e))
		return false;
	if (st.st_size > SOURCE_SIZE_MAX)
		return too_large(p->path, e);
	return file_read_fd(fd, SOURCE_SIZE_MAX, &content, e) &&
	       source_set(s, p->path, slice_of_buf(&content), e);
}

void drop_source(struct source *s)
{
	free(TAKE(s->path, NULL));
	drop_buf(&s->text);
	drop_lines(&s->lines);
}

enum exposure source_expose(const struct authority *a, const char *path, struct source *out)
{
	AUTO(verdict) struct verdict v = { 0 };
	struct pinned *p;
	struct err e;
	enum exposure exposure = EXPOSE_NOTHING;
	if (pinned_new(a, path, PIN_READ, "lsp", &v, &p, &e) && v.action != ACTION_DENY &&
	    gate_may_read(&a->gate, path) && gate_may_read(&a->gate, p->path))
		exposure = p->is_private || path_is_inside(&a->gate, p->path) ? EXPOSE_TEXT
									      : EXPOSE_PLACE;
	if (exposure == EXPOSE_TEXT && out)
		source_read(out, p, &e);
	pinned_free(p);
	return exposure;
}

char *source_path_of(json_object *location)
{
	return lsp_path_of(json_str(location, "uri") ?: json_str(location, "targetUri"));
}

bool source_withholds(const struct authority *a, json_object *location, const char *admitted)
{
	AUTO(mem) char *path = source_path_of(location);
	return path && !str_eq(path, admitted) && source_expose(a, path, NULL) == EXPOSE_NOTHING;
}

void source_add_name(struct buf *out, const struct authority *a, const char *path)
{
	const char *name = path_within(path, a->invocation->directory) ?: path;
	text_add_visible(out, name, strlen(name), "");
}

void source_add_position(struct buf *out, const struct source *s, struct lsp_position at)
{
	int64_t column =
		s->path ? lsp_characters_in(lsp_line(&s->lines, at.line), at.unit) : at.unit;
	buf_printf(out, ":%" PRId64 ":%" PRId64, at.line + 1, column + 1);
}

void source_add_excerpt(struct buf *out, struct slice text)
{
	text = slice_trim(text);
	bool cut = text.size > EXCERPT_MAX;
	size_t start = out->size;
	/* Half a word could be half a secret, which no mask would match. */
	size_t size = cut ? EXCERPT_MAX : text.size;
	while (cut && size > EXCERPT_MAX / 2 && !strchr(" \t\n\"'", text.data[size]))
		size--;
	text_add_visible(out, text.data, cut ? text_whole(text.data, size) : size, "\n\t");
	for (size_t i = start; i < out->size; i++)
		if (out->data[i] == '\n')
			out->data[i] = ' ';
	buf_add_str(out, cut ? "..." : "");
}
