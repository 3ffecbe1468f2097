/* Reading the daemon's unified diffs back into texts, as ACP shows a change. */
#pragma once

#include "common/json.h"

/* An array, which the caller owns. Each hunk is {path, line, oldText, newText}, with a null oldText
 * for a new file and no line for a deleted one; any other line of the diff is {remark}. Relative
 * names are below `directory`. */
json_object *hunks_read(const char *diff, const char *directory);
