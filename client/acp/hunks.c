/* Reading the daemon's unified diffs back into texts. */
#include "client/acp/hunks.h"

#include "client/hunk_header.h"
#include "common/buf.h"
#include "common/mem.h"
#include "common/path.h"
#include "common/text.h"

enum { OLD, NEW, SIDES };

struct side {
	char *path; /* NULL where there is no file */
	struct buf text;
	long start;   /* the hunk's first line */
	long missing; /* how many of its lines are still to come */
};

static void read_name(struct side *s, const char *directory, const char *name)
{
	const char *relative = str_after(name, "a/") ?: str_after(name, "b/") ?: name;
	free(TAKE(s->path, str_eq(name, "/dev/null") ? NULL : path_clean(directory, relative)));
}

static void begin_side(struct side *s, struct hunk_range range)
{
	s->start = range.start;
	s->missing = range.count;
	buf_cut(&s->text, 0);
}

/* Counts lines, because a removed `-- x` looks like a header. Returns what follows the hunk. */
static const char *read_hunk(struct side sides[SIDES], const char *line)
{
	struct hunk_header header = hunk_header_read(line);
	begin_side(&sides[OLD], header.before);
	begin_side(&sides[NEW], header.after);
	line = text_next_line(line);
	while ((sides[OLD].missing > 0 || sides[NEW].missing > 0) && *line &&
	       strchr(" -+", *line)) {
		const char *end = text_next_line(line);
		bool unended = str_after(end, "\\ No newline");
		for (int i = OLD; i < SIDES; i++) {
			if (*line != ' ' && *line != "-+"[i])
				continue;
			buf_add(&sides[i].text, line + 1, end - line - 1 - unended);
			sides[i].missing--;
		}
		line = unended ? text_next_line(end) : end;
	}
	return line;
}

static json_object *hunk_of(const struct side sides[SIDES])
{
	json_object *hunk = json_strings("path", sides[NEW].path ?: sides[OLD].path, "newText",
					 buf_str(&sides[NEW].text));
	json_set_str(hunk, "oldText", sides[OLD].path ? buf_str(&sides[OLD].text) : NULL);
	if (sides[NEW].path)
		json_set_int(hunk, "line", sides[NEW].start);
	return hunk;
}

json_object *hunks_read(const char *diff, const char *directory)
{
	json_object *hunks = json_object_new_array();
	struct side sides[SIDES] = { 0 };
	for (const char *line = diff; *line;) {
		if (str_after(line, "@@ -")) {
			line = read_hunk(sides, line);
			json_push(hunks, hunk_of(sides));
			continue;
		}
		AUTO(mem) char *text = xstrndup(line, strcspn(line, "\n"));
		const char *name = str_after(text, "--- ") ?: str_after(text, "+++ ");
		if (name)
			read_name(&sides[*text == '+' ? NEW : OLD], directory, name);
		else if (*text)
			json_push(hunks, json_strings("remark", str_after(text, "\\ ") ?: text));
		line = text_next_line(line);
	}
	for (int i = OLD; i < SIDES; i++) {
		free(sides[i].path);
		drop_buf(&sides[i].text);
	}
	return hunks;
}
