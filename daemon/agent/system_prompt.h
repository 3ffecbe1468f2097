/* What the model is told before the history. */
#pragma once

#include "daemon/gate/authority.h"

/* It names no time and no session, so the same circumstances give the same bytes and provider
 * caches hit. The caller frees the result. */
char *system_prompt(struct authority *a);
