/* A unified diff as the API's `hunks`. */
#include "daemon/format/edit/diff_hunks.h"

#include "common/mem.h"
#include "common/text.h"

/* The name on a `--- ` or `+++ ` line; NULL where there is no file. The caller frees it. */
static char *read_name(const char *line, const char *side)
{
	const char *name = line + strlen("--- ");
	if (str_after(name, "/dev/null\n"))
		return NULL;
	name = str_after(name, side) ?: name;
	return xstrndup(name, strcspn(name, "\n"));
}

/* Reads ` -START,COUNT` or ` +START,COUNT`, moves *at past it, and returns the count. */
static long read_range(const char **at, json_object *hunk, const char *start_key,
		       const char *count_key)
{
	char *end;
	json_set_int(hunk, start_key, labs(strtol(*at, &end, 10)));
	long count = *end == ',' ? strtol(end + 1, &end, 10) : 1;
	json_set_int(hunk, count_key, count);
	*at = end;
	return count;
}

/* Counts lines, because a removed `-- x` looks like a header. Returns what follows the hunk. */
static const char *read_hunk(json_object *hunk, const char *line)
{
	line += strlen("@@");
	long old_left = read_range(&line, hunk, "oldStart", "oldLines");
	long new_left = read_range(&line, hunk, "newStart", "newLines");
	json_object *lines = json_set(hunk, "lines", json_object_new_array());
	line = text_next_line(line);
	while ((old_left > 0 || new_left > 0) && *line && strchr(" -+", *line)) {
		const char *end = text_next_line(line);
		bool unended = str_after(end, "\\ No newline");
		json_push(lines, json_new_text(line, end - line - unended));
		old_left -= *line != '+';
		new_left -= *line != '-';
		line = unended ? text_next_line(end) : end;
	}
	return line;
}

static json_object *add_entry(json_object *hunks, const char *old_path, const char *new_path)
{
	return json_push(hunks, json_strings("oldPath", old_path, "newPath", new_path));
}

static bool starts_file(const char *line)
{
	return str_after(line, "--- ") && str_after(text_next_line(line), "+++ ");
}

json_object *diff_hunks(const char *diff)
{
	json_object *hunks = json_object_new_array();
	AUTO(mem) char *old_path = NULL, *new_path = NULL;
	for (const char *line = diff; *line;) {
		const char *next = text_next_line(line);
		if (starts_file(line)) {
			free(TAKE(old_path, read_name(line, "a/")));
			free(TAKE(new_path, read_name(next, "b/")));
			next = text_next_line(next);
			/* An empty file, or one that only moved, has nothing but its names. */
			if (!*next || starts_file(next))
				add_entry(hunks, old_path, new_path);
		} else if (str_after(line, "@@ -")) {
			next = read_hunk(add_entry(hunks, old_path, new_path), line);
		} else if (*line != '\n') {
			const char *remark = str_after(line, "\\ ") ?: line;
			json_set(add_entry(hunks, old_path, new_path), "remark",
				 json_new_text(remark, strcspn(remark, "\n")));
		}
		line = next;
	}
	return hunks;
}
