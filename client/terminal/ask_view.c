/* The rows that say what a permission request is for. */
#include "client/terminal/ask_view.h"

#include "client/ask.h"
#include "client/say.h"
#include "client/terminal/blocks.h"
#include "client/terminal/layout.h"

#define GUTTER YELLOW "  │ " PLAIN

struct view {
	struct buf *rows;
	size_t width;
};

static void add_labelled(const struct view *v, const struct ask_field *f)
{
	AUTO(buf) struct buf label = { 0 }, text = { 0 };
	buf_add_str(&label, DIM);
	add_visible(&label, "  %-7s ", f->label);
	buf_add_str(&label, PLAIN);
	if (f->kind == FIELD_DETAIL) {
		buf_add_str(&text, DIM);
		add_shortened(&text, f->text);
	} else {
		add_visible(&text, "%s", f->text);
	}
	layout_wrap(v->rows, buf_str(&text), v->width,
		    (struct margins){ label.data, "          ", true });
}

/* Carets would tell nothing where all of it is marked. */
static void add_subject(const struct view *v, const struct ask_field *f)
{
	AUTO(buf) struct buf styled = { 0 }, wrapped = { 0 };
	JSON_EACH (piece, f->pieces) {
		const char *run = json_object_get_string(piece) ?: "";
		buf_add_str(&styled, piece_index % 2 == 0   ? PLAIN
				     : str_eq(run, f->text) ? NOTICE
							    : MARKED);
		add_lines(&styled, run);
	}
	if (!f->pieces)
		add_lines(&styled, f->text);
	layout_wrap(&wrapped, buf_str(&styled), v->width,
		    (struct margins){ GUTTER, GUTTER, false });
	layout_underline(v->rows, buf_str(&wrapped));
}

static void add_field(void *data, const struct ask_field *f)
{
	const struct view *v = data;
	if (f->kind == FIELD_SUBJECT)
		add_subject(v, f);
	else if (f->kind == FIELD_DIFF)
		block_add_diff(v->rows, f->hunks, true, SIZE_MAX, v->width);
	else
		add_labelled(v, f);
}

void ask_view_add(struct buf *rows, json_object *request, size_t width)
{
	AUTO(buf) struct buf heading = { 0 };
	buf_add_str(&heading, NOTICE);
	add_visible(&heading, "%s", ask_question(request));
	buf_add_str(&heading, DIM);
	add_visible(&heading, "  %s", json_str(request, "tool") ?: "");
	layout_wrap(rows, heading.data, width, (struct margins){ NOTICE "? " PLAIN, "  ", true });
	ask_each_field(request, add_field, &(struct view){ rows, width });
}
