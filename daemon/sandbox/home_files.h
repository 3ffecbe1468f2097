/* Which of many well-known names exist under a home directory. */
#pragma once

#include "common/strv.h"

/* Appends home/name for each name that exists, if only as a link. `names` ends with NULL. */
void home_files_find(const char *home, const char *const *names, struct strv *out);
