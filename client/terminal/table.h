/* Laying out a table of styled text. */
#pragma once

#include "common/buf.h"
#include "common/strv.h"

/* Appends rows of at most `width` columns, with a rule under the first. cells run row by row. */
void table_add(struct buf *out, const struct strv *cells, size_t columns, size_t width);
