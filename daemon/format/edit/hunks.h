/* Applying one file's hunks to its bytes. */
#pragma once

#include "daemon/format/edit/patch.h"

/* Matches in the view that splice.h describes: exactly if it can, else ignoring white space at the
 * end of lines, else at both ends. The caller owns *out, which is untouched on failure. */
bool hunks_apply(struct slice raw, const struct patch_file *f, struct buf *out, struct err *e);
