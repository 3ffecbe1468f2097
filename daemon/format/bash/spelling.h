/* Small facts about how shell text is spelled. */
#pragma once

#include "daemon/format/bash/arena.h"

/* The value of text with C-like escapes, as in $'...'. An escaped NUL ends it. */
const char *spelling_unescape(struct arena *a, const char *text, size_t size);
/* The length of the variable name that text starts with. */
size_t spelling_name_size(const char *text);
