/* Reading a patch: the `*** Begin Patch` format, or a plain unified diff. */
#include "daemon/format/edit/patch.h"

#include "common/mem.h"
#include "common/text.h"

#include <ctype.h>
#include <sys/param.h>

struct reader {
	struct lines lines;
	size_t at;
	struct patch *patch;
	size_t blanks; /* empty lines, which are context only if more of their hunk follows */
};

static struct slice peek(const struct reader *r, size_t ahead)
{
	size_t at = r->at + ahead;
	return at < r->lines.count ? line_content(r->lines.items[at]) : slice_of("");
}

static bool refuse(const struct reader *r, const char *why, struct err *e)
{
	struct slice line = peek(r, 0);
	return fail(e, ERR_INVALID, 0, "line %zu of the patch (`%.*s`): %s", r->at + 1,
		    (int)text_whole(line.data, MIN(line.size, 100)), line.data, why);
}

/* What follows prefix on the line, trimmed; `data` is NULL if the line does not start with it. */
static struct slice field(struct slice line, const char *prefix)
{
	if (!slice_starts(line, prefix))
		return (struct slice){ 0 };
	return slice_trim(slice_part(line, strlen(prefix), line.size));
}

static bool is_marker(const struct reader *r, const char *marker)
{
	return slice_eq(slice_trim_end(peek(r, 0)), slice_of(marker));
}

static struct patch_file *open_file(const struct reader *r)
{
	return r->patch->count ? &r->patch->files[r->patch->count - 1] : NULL;
}

static void begin_file(struct reader *r, int action, struct slice path)
{
	struct patch_file *f = PUSH(r->patch->files, r->patch->count);
	*f = (struct patch_file){ .action = action, .path = xstrndup(path.data, path.size) };
	r->blanks = 0;
}

static struct hunk *begin_hunk(struct reader *r, struct slice header)
{
	struct patch_file *f = open_file(r);
	struct hunk *h = PUSH(f->hunks, f->count);
	h->numbered = header.size > 1 && *header.data == '-' &&
		      isdigit((unsigned char)header.data[1]) &&
		      slice_find(header, 0, slice_of(" +")) != SIZE_MAX;
	h->number = h->numbered ? strtoul(header.data + 1, NULL, 10) : 0;
	h->anchor = h->numbered || slice_eq(header, slice_of("@@")) ? slice_of("") : header;
	r->blanks = 0;
	return h;
}

static void add_line(struct hunk *h, char mark, struct slice text)
{
	*PUSH(h->lines, h->count) = (struct hunk_line){ mark, text };
}

static bool read_body_line(struct reader *r, struct err *e)
{
	struct slice line = peek(r, 0);
	struct patch_file *f = open_file(r);
	if (!line.size) {
		r->blanks += f && f->count;
		return true;
	}
	if (!f)
		return refuse(
			r, "expected `*** Add File:`, `*** Update File:` or `*** Delete File:`", e);
	if (slice_starts(line, "@@")) {
		begin_hunk(r, field(line, "@@"));
		return true;
	}
	struct hunk *h = f->count ? &f->hunks[f->count - 1] : begin_hunk(r, slice_of(""));
	char mark = *line.data;
	if (mark == '\\' && h->count) {
		h->old_unended |= h->lines[h->count - 1].mark != '+';
		h->new_unended |= h->lines[h->count - 1].mark != '-';
		return true;
	}
	if (f->action == PATCH_ADD && mark != '+')
		return refuse(r, "each line of a new file starts with `+`", e);
	if (f->action == PATCH_DELETE && mark != '-')
		return refuse(r, "a file that is deleted keeps and gains no lines", e);
	if (mark != ' ' && mark != '-' && mark != '+')
		return refuse(r, "each line of a hunk starts with a space, `-` or `+`", e);
	for (; r->blanks; r->blanks--)
		add_line(h, f->action == PATCH_ADD ? '+' : ' ', slice_of(""));
	add_line(h, mark, slice_part(line, 1, line.size));
	return true;
}

static bool read_envelope_line(struct reader *r, struct err *e)
{
	static const char *const headers[] = {
		[PATCH_ADD] = "*** Add File:",
		[PATCH_UPDATE] = "*** Update File:",
		[PATCH_DELETE] = "*** Delete File:",
	};
	for (size_t action = 0; action < COUNT(headers); action++) {
		struct slice path = field(peek(r, 0), headers[action]);
		if (path.size) {
			begin_file(r, action, path);
			return true;
		}
	}
	struct patch_file *f = open_file(r);
	struct slice destination = field(peek(r, 0), "*** Move to:");
	if (destination.size && f && f->action == PATCH_UPDATE && !f->move_to)
		f->move_to = xstrndup(destination.data, destination.size);
	else if (is_marker(r, "*** End of File") && f && f->count)
		f->hunks[f->count - 1].at_end = true;
	else
		return read_body_line(r, e);
	return true;
}

static bool read_envelope(struct reader *r, struct err *e)
{
	bool inside = false;
	for (; r->at < r->lines.count; r->at++) {
		if (is_marker(r, "*** Begin Patch"))
			inside = true;
		else if (is_marker(r, "*** End Patch"))
			inside = false;
		else if (inside && !read_envelope_line(r, e))
			return false;
		else if (!inside && slice_starts(peek(r, 0), "*** "))
			return refuse(r, "it is outside `*** Begin Patch` and `*** End Patch`", e);
	}
	return !inside ||
	       fail(e, ERR_INVALID, 0, "the patch lacks `*** End Patch`, so it may be cut short");
}

/* Less Git's `a/` or `b/`, and the time stamp that diff adds. */
static struct slice diff_name(struct slice name, const char *side)
{
	name.size = MIN(name.size, slice_find(name, 0, slice_of("\t")));
	return slice_starts(name, side) ? slice_part(name, 2, name.size) : name;
}

static bool at_diff_header(const struct reader *r)
{
	return slice_starts(peek(r, 0), "--- ") && slice_starts(peek(r, 1), "+++ ") &&
	       slice_starts(peek(r, 2), "@@");
}

static bool read_diff_header(struct reader *r, struct err *e)
{
	struct slice old = diff_name(field(peek(r, 0), "--- "), "a/");
	struct slice new = diff_name(field(peek(r, 1), "+++ "), "b/");
	if (slice_starts(old, "\"") || slice_starts(new, "\""))
		return refuse(r, "write the file's name without quotes or escapes", e);
	if (slice_eq(new, slice_of("/dev/null")))
		begin_file(r, PATCH_DELETE, old);
	else
		begin_file(r, slice_eq(old, slice_of("/dev/null")) ? PATCH_ADD : PATCH_UPDATE, new);
	r->at++;
	return true;
}

/* Passes Git's lines about a file, unless they ask for what hunks cannot say. */
static bool skip_git_header(struct reader *r, struct err *e)
{
	do
		r->at++;
	while (slice_starts(peek(r, 0), "index ") || is_marker(r, "new file mode 100644") ||
	       slice_starts(peek(r, 0), "deleted file mode "));
	return at_diff_header(r) ||
	       refuse(r,
		      "a unified diff can only change text here. To move a file or make an empty "
		      "one, use the `*** Begin Patch` format",
		      e);
}

static bool read_diff(struct reader *r, struct err *e)
{
	for (; r->at < r->lines.count; r->at++) {
		if (slice_starts(peek(r, 0), "diff ") && !skip_git_header(r, e))
			return false;
		bool fence = slice_starts(peek(r, 0), "```");
		if (at_diff_header(r) ? !read_diff_header(r, e)
				      : open_file(r) && !fence && !read_body_line(r, e))
			return false;
	}
	return true;
}

static bool changes_something(const struct patch_file *f)
{
	for (size_t i = 0; i < f->count; i++)
		if (f->hunks[i].count)
			return true;
	return f->action != PATCH_UPDATE || f->move_to;
}

bool patch_parse(struct slice text, struct patch *out, struct err *e)
{
	text = slice_skip_bom(text);
	if (slice_starts(slice_trim(text), "*** Begin Patch"))
		text = slice_trim(text);
	AUTO(lines) struct lines lines = lines_split(text);
	struct reader r = { .lines = lines, .patch = out };
	while (r.at < lines.count && !is_marker(&r, "*** Begin Patch"))
		r.at++;
	bool enveloped = TAKE(r.at, 0) < lines.count;
	if (!(enveloped ? read_envelope(&r, e) : read_diff(&r, e)))
		return false;
	for (size_t i = 0; i < out->count; i++)
		if (!changes_something(&out->files[i]))
			return fail(e, ERR_INVALID, 0, "the patch has no hunk for %s",
				    out->files[i].path);
	return out->count || fail(e, ERR_INVALID, 0,
				  "the patch names no file. Put `*** Update File: PATH` and its "
				  "hunks between `*** Begin Patch` and `*** End Patch`");
}

void drop_patch(struct patch *p)
{
	for (size_t i = 0; i < p->count; i++) {
		struct patch_file *f = &p->files[i];
		for (size_t j = 0; j < f->count; j++)
			free(f->hunks[j].lines);
		free(f->hunks);
		free(f->path);
		free(f->move_to);
	}
	free(p->files);
	*p = (struct patch){ 0 };
}
