/* Markdown as styled rows, on md4c. */
#include "client/terminal/markdown.h"

#include "client/terminal/layout.h"
#include "client/terminal/table.h"
#include "common/text.h"

#include <md4c.h>
#include <stdio.h>
#include <sys/param.h>

enum { DEPTH_MAX = 16 };
enum effect { STRONG, EMPHASIS, LINK, STRUCK, CODE, EFFECT_COUNT };

static const char *const effect_codes[] = { ";1", ";3", ";4", ";9", ";36" };
static const char *const entities[][2] = {
	{ "&amp;", "&" },   { "&lt;", "<" },  { "&gt;", ">" },
	{ "&quot;", "\"" }, { "&#39;", "'" }, { "&nbsp;", "\u00A0" },
};

/* A list or a quotation. */
struct level {
	bool quote, ordered, tight;
	unsigned number;
	char marker[32];
	bool marked; /* the marker has been shown, so its item's other rows get spaces */
};

struct renderer {
	struct buf *out;
	struct markdown_look look;
	struct buf text; /* of the block or cell so far */
	unsigned effects[EFFECT_COUNT];
	struct level levels[DEPTH_MAX]; /* deeper ones get no margin of their own */
	size_t depth;
	bool gap;
	struct strv cells;
	size_t link_start;
};

static struct level *innermost(struct renderer *r)
{
	return &r->levels[MIN(r->depth, DEPTH_MAX) - 1];
}

/* The caller frees the result. */
static char *take_margin(struct renderer *r, bool with_markers)
{
	struct buf margin = { 0 };
	buf_add_str(&margin, "  ");
	for (struct level *l = r->levels; l < r->levels + MIN(r->depth, DEPTH_MAX); l++)
		if (l->quote || (with_markers && !TAKE(l->marked, true)))
			buf_printf(&margin, DIM "%s" PLAIN, l->marker);
		else
			layout_repeat(&margin, " ", layout_width(l->marker));
	return buf_take(&margin);
}

static void add_rows(struct renderer *r, const char *text, size_t width, bool words)
{
	AUTO(mem) char *first = take_margin(r, true);
	AUTO(mem) char *rest = take_margin(r, false);
	if (TAKE(r->gap, false))
		buf_add_char(r->out, '\n');
	layout_wrap(r->out, text, width, (struct margins){ first, rest, words });
}

static void flush(struct renderer *r)
{
	if (r->text.size)
		add_rows(r, r->text.data, r->look.width, true);
	buf_cut(&r->text, 0);
}

static size_t room(struct renderer *r)
{
	AUTO(mem) char *margin = take_margin(r, false);
	return r->look.width - MIN(layout_width(margin), r->look.width);
}

static void change(struct renderer *r, enum effect effect, int step)
{
	r->effects[effect] += step;
	buf_add_str(&r->text, "\033[0");
	for (size_t i = 0; i < EFFECT_COUNT; i++)
		buf_add_str(&r->text, r->effects[i] ? effect_codes[i] : "");
	buf_add_char(&r->text, 'm');
}

static void push(struct renderer *r, struct level level)
{
	if (++r->depth <= DEPTH_MAX)
		*innermost(r) = level;
}

static void begin_item(struct renderer *r, const MD_BLOCK_LI_DETAIL *item)
{
	struct level *l = innermost(r);
	const char *box = !item->is_task ? "" : item->task_mark == ' ' ? "[ ] " : "[x] ";
	if (l->ordered)
		snprintf(l->marker, sizeof(l->marker), "%u. %s", l->number++, box);
	else
		snprintf(l->marker, sizeof(l->marker), "%s", *box ? box : "• ");
	l->marked = false;
}

static int on_enter_block(MD_BLOCKTYPE type, void *detail, void *data)
{
	struct renderer *r = data;
	const MD_BLOCK_OL_DETAIL *ordered = detail;
	flush(r); /* the text of a tight list's item has no paragraph around it */
	if (type == MD_BLOCK_QUOTE)
		push(r, (struct level){ .quote = true, .marker = "│ " });
	else if (type == MD_BLOCK_UL)
		push(r, (struct level){ .tight = ((MD_BLOCK_UL_DETAIL *)detail)->is_tight });
	else if (type == MD_BLOCK_OL)
		push(r, (struct level){ .ordered = true,
					.tight = ordered->is_tight,
					.number = ordered->start });
	else if (type == MD_BLOCK_LI)
		begin_item(r, detail);
	else if (type == MD_BLOCK_H || type == MD_BLOCK_TH)
		change(r, STRONG, 1);
	return 0;
}

static void end_code(struct renderer *r)
{
	AUTO(mem) char *code = buf_take(&r->text);
	for (char *rest = code; rest && *rest;) {
		AUTO(mem) char *first = take_margin(r, true);
		buf_printf(r->out, "%s%s  " CYAN "%s" PLAIN "\n", TAKE(r->gap, false) ? "\n" : "",
			   first, strsep(&rest, "\n"));
	}
}

static void end_table(struct renderer *r, const MD_BLOCK_TABLE_DETAIL *table)
{
	AUTO(buf) struct buf rows = { 0 };
	table_add(&rows, &r->cells, table->col_count, room(r));
	add_rows(r, buf_str(&rows), r->look.width, false);
	drop_strv(&r->cells);
}

static int on_leave_block(MD_BLOCKTYPE type, void *detail, void *data)
{
	struct renderer *r = data;
	if (type == MD_BLOCK_H || type == MD_BLOCK_TH)
		change(r, STRONG, -1);
	if (type == MD_BLOCK_TH || type == MD_BLOCK_TD) {
		strv_push(&r->cells, buf_take(&r->text));
	} else if (type == MD_BLOCK_CODE) {
		end_code(r);
	} else if (type == MD_BLOCK_TABLE) {
		end_table(r, detail);
	} else if (type == MD_BLOCK_HR) {
		buf_add_str(&r->text, DIM);
		layout_repeat(&r->text, "─", room(r));
	} else if (type == MD_BLOCK_LI && !innermost(r)->marked && !r->text.size) {
		buf_add_char(&r->text, '\n');
	}
	flush(r);
	if (type == MD_BLOCK_QUOTE || type == MD_BLOCK_UL || type == MD_BLOCK_OL)
		r->depth--;
	if (!r->cells.count)
		r->gap = !r->depth || !innermost(r)->tight;
	return 0;
}

static enum effect effect_of(MD_SPANTYPE type)
{
	return type == MD_SPAN_STRONG ? STRONG
	       : type == MD_SPAN_EM   ? EMPHASIS
	       : type == MD_SPAN_DEL  ? STRUCK
	       : type == MD_SPAN_CODE ? CODE
				      : LINK;
}

/* What must stay visible where styles are not. */
static void add_delimiter(struct renderer *r, MD_SPANTYPE type)
{
	if (r->look.backticks)
		buf_add_str(&r->text, type == MD_SPAN_CODE ? "`" : type == MD_SPAN_DEL ? "~~" : "");
}

static int on_enter_span(MD_SPANTYPE type, UNUSED void *detail, void *data)
{
	struct renderer *r = data;
	change(r, effect_of(type), 1);
	add_delimiter(r, type);
	if (effect_of(type) == LINK)
		r->link_start = r->text.size;
	return 0;
}

/* A link's target is always shown, so that its text cannot pass for another. */
static int on_leave_span(MD_SPANTYPE type, void *detail, void *data)
{
	struct renderer *r = data;
	AUTO(buf) struct buf target = { 0 };
	if (effect_of(type) == LINK) {
		const MD_ATTRIBUTE *a = type == MD_SPAN_A ? &((MD_SPAN_A_DETAIL *)detail)->href
							  : &((MD_SPAN_IMG_DETAIL *)detail)->src;
		text_add_visible(&target, a->text, a->size, "");
	}
	bool told = !target.size ||
		    str_eq(target.data, buf_str(&r->text) + MIN(r->link_start, r->text.size));
	add_delimiter(r, type);
	if (!told)
		buf_printf(&r->text, DIM " (%s)", target.data);
	change(r, effect_of(type), -1);
	return 0;
}

static int on_text(MD_TEXTTYPE type, const char *text, MD_SIZE size, void *data)
{
	struct renderer *r = data;
	for (size_t i = 0; type == MD_TEXT_ENTITY && i < COUNT(entities); i++)
		if (size == strlen(entities[i][0]) && memcmp(text, entities[i][0], size) == 0) {
			text = entities[i][1];
			size = strlen(text);
		}
	text_add_visible(&r->text, text, size, "\n\t");
	return 0;
}

void markdown_add(struct buf *out, const char *source, size_t size, struct markdown_look look)
{
	static const MD_PARSER parser = {
		.flags =
			MD_FLAG_TABLES | MD_FLAG_STRIKETHROUGH | MD_FLAG_TASKLISTS | MD_FLAG_NOHTML,
		.enter_block = on_enter_block,
		.leave_block = on_leave_block,
		.enter_span = on_enter_span,
		.leave_span = on_leave_span,
		.text = on_text,
	};
	struct renderer r = { .out = out, .look = look };
	size_t before = out->size;
	md_parse(source, size, &parser, &r);
	/* Definitions of links make no rows, but their addresses must not be lost. */
	if (out->size == before && size && *source == '[') {
		r.gap = false;
		text_add_visible(&r.text, source, size, "\n\t");
		flush(&r);
	}
	drop_buf(&r.text);
	drop_strv(&r.cells);
}
