/* What the model is told before the history. */
#pragma once

#include "daemon/authority/authority.h"

/* It names no time and no session, so the same circumstances give the same bytes and provider
 * caches hit. The caller frees the result. `problems`, which starts empty, gets what is wrong with
 * the files of instructions. */
char *system_prompt(struct authority *a, struct strv *problems);
