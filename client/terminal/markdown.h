/* Markdown as styled rows. */
#pragma once

#include "common/buf.h"

struct markdown_look {
	size_t width;
	bool backticks; /* keep them around code, where no style will set it apart */
};

/* Appends rows with a margin of two columns. Only those of code may be too wide: the terminal
 * wraps them, so that they can be copied whole. */
void markdown_add(struct buf *out, const char *source, size_t size, struct markdown_look look);
