/* Laying out a table. */
#include "client/terminal/table.h"

#include "client/terminal/layout.h"
#include "common/mem.h"

#include <sys/param.h>

enum { GAP = 2, COLUMN_MIN = 4 };

/* Narrows the widest columns first. */
static void choose_widths(size_t *widths, const struct strv *cells, size_t columns, size_t width)
{
	for (size_t i = 0; i < cells->count; i++)
		widths[i % columns] = MAX(widths[i % columns], layout_width(cells->items[i]));
	for (size_t cap = width; cap >= COLUMN_MIN; cap--) {
		size_t total = 0;
		for (size_t i = 0; i < columns; i++)
			total += (widths[i] = MIN(widths[i], cap)) + GAP;
		if (total - GAP <= width)
			return;
	}
}

static void add_record(struct buf *out, char *const *cells, const size_t *widths, size_t columns)
{
	AUTO(strv) struct strv wrapped = { 0 };
	AUTO(mem) const char **rows = xresize(NULL, columns, sizeof(*rows));
	size_t height = 1;
	for (size_t i = 0; i < columns; i++) {
		struct buf cell = { 0 };
		layout_wrap(&cell, cells[i], widths[i], (struct margins){ .words = true });
		strv_push(&wrapped, buf_take(&cell));
		rows[i] = wrapped.items[i];
		height = MAX(height, layout_count(rows[i]));
	}
	while (height--) {
		for (size_t i = 0; i < columns; i++) {
			buf_add(out, rows[i], strcspn(rows[i], "\n"));
			if (i + 1 < columns)
				layout_repeat(out, " ",
					      widths[i] + GAP -
						      MIN(layout_width(rows[i]), widths[i]));
			rows[i] = layout_skip(rows[i], 1);
		}
		buf_add_char(out, '\n');
	}
}

static void add_rule(struct buf *out, const size_t *widths, size_t columns)
{
	buf_add_str(out, DIM);
	for (size_t i = 0; i < columns; i++) {
		layout_repeat(out, " ", i ? GAP : 0);
		layout_repeat(out, "─", widths[i]);
	}
	buf_add_str(out, PLAIN "\n");
}

void table_add(struct buf *out, const struct strv *cells, size_t columns, size_t width)
{
	if (!columns)
		return;
	AUTO(mem) size_t *widths = xalloc(columns * sizeof(*widths));
	choose_widths(widths, cells, columns, width);
	for (size_t i = 0; i + columns <= cells->count; i += columns) {
		add_record(out, cells->items + i, widths, columns);
		if (!i)
			add_rule(out, widths, columns);
	}
}
