/* Telling, from a failed command's output, which boundary of the sandbox it met. */
#pragma once

#include "daemon/authority/authority.h"

/* Names the boundary and the setting that opens it; NULL if there is none. The caller frees it. */
char *failure_hint(const struct authority *a, const char *output, size_t size);
