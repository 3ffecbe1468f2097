/* Which of many well-known names exist under a home directory, for the price of a few stats. */
#pragma once

#include "common/strv.h"

/* Appends home/name for each name that exists, if only as a link. `names` ends with NULL and must
 * be static: the answer is remembered until a directory on the way to one of them changes. */
void presence_find(const char *home, const char *const *names, struct strv *out);
