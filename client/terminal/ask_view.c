/* The rows that say what a permission request is for. */
#include "client/terminal/ask_view.h"

#include "client/say.h"
#include "client/terminal/blocks.h"
#include "client/terminal/layout.h"
#include "common/mem.h"
#include "common/text.h"

#define GUTTER YELLOW "  │ " PLAIN

static void add_field(struct buf *rows, const char *label, const char *text, size_t width)
{
	AUTO(mem) char *first = xformat(DIM "  %-8s" PLAIN, label);
	AUTO(buf) struct buf visible = { 0 };
	add_visible(&visible, "%s", text ?: "");
	layout_wrap(rows, buf_str(&visible), width, (struct margins){ first, "          ", true });
}

/* Flags the bytes of each place where piece stands in text. */
static bool mark(bool *marks, const char *text, const char *piece)
{
	size_t size = strlen(piece);
	const char *first = size ? strstr(text, piece) : NULL;
	for (const char *at = first; at; at = strstr(at + size, piece))
		memset(marks + (at - text), true, size);
	return first;
}

static void add_marked(struct buf *rows, const char *text, const bool *marks, size_t width)
{
	AUTO(buf) struct buf styled = { 0 };
	AUTO(buf) struct buf wrapped = { 0 };
	size_t size = strlen(text);
	bool partly = memchr(marks, false, size);
	for (size_t at = 0, end; at < size; at = end) {
		for (end = at; end < size && marks[end] == marks[at];)
			end++;
		buf_add_str(&styled, !marks[at] ? PLAIN : partly ? MARKED : NOTICE);
		text_add_visible(&styled, text + at, end - at, "\n\t");
	}
	layout_wrap(&wrapped, buf_str(&styled), width, (struct margins){ GUTTER, GUTTER, false });
	layout_underline(rows, buf_str(&wrapped));
}

/* The gate may spell a piece otherwise than the call does. Those are listed instead. */
static void add_subject(struct buf *rows, json_object *request, size_t width)
{
	const char *title = json_str(request, "title") ?: "";
	AUTO(mem) bool *marks = xalloc(strlen(title) + 1);
	AUTO(buf) struct buf unmarked = { 0 };
	JSON_EACH (pattern, json_at(request, "patterns"))
		if (!mark(marks, title, json_object_get_string(pattern) ?: ""))
			add_field(&unmarked, unmarked.size ? "" : "for",
				  json_object_get_string(pattern), width);
	add_marked(rows, title, marks, width);

	json_object *preview = json_at(request, "preview");
	block_add_diff(rows, json_str(preview, "diff") ?: "", SIZE_MAX, width);
	if (!preview && str_eq(json_str(request, "permission"), "edit"))
		add_field(rows, "diff", "none can be shown for this change", width);
	JSON_MEMBERS (name, value, preview)
		if (!str_eq(name, "diff")) {
			AUTO(buf) struct buf label = { 0 };
			add_visible(&label, "%s ", name);
			add_field(rows, label.data, json_object_get_string(value), width);
		}
	if (json_str(request, "preview"))
		add_field(rows, "with", json_str(request, "preview"), width);
	buf_add_str(rows, buf_str(&unmarked));
}

void ask_view_add(struct buf *rows, json_object *request, size_t width)
{
	const char *tool = json_str(request, "tool"), *permission = json_str(request, "permission");
	AUTO(buf) struct buf heading = { 0 };
	buf_add_str(&heading, NOTICE);
	add_visible(&heading, "Allow %s?", tool ?: "this call");
	buf_add_str(&heading, DIM);
	if (permission && !str_eq(permission, tool))
		add_visible(&heading, "  It needs %s.", permission);
	if (!str_eq(json_str(request, "sessionID"), json_str(request, "rootID")))
		buf_add_str(&heading, "  A subagent asks.");
	layout_wrap(rows, heading.data, width, (struct margins){ NOTICE "? " PLAIN, "  ", true });
	add_subject(rows, request, width);
	AUTO(buf) struct buf reason = { 0 };
	add_shortened(&reason, json_str(request, "reason") ?: "");
	add_field(rows, "why", buf_str(&reason), width);
	JSON_EACH (pattern, json_at(request, "always"))
		add_field(rows, pattern_index ? "" : "always", json_object_get_string(pattern),
			  width);
}
