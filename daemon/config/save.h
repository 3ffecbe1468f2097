/* Adding a setting to the user's global configuration file. */
#pragma once

#include "common/err.h"

/* Adds section.key, which the file must not have yet, with a JSON value. Every byte that was there
 * stays, as do the file's mode and a link to it. Blocks. The caller frees *path. */
bool config_save(const char *directory, const char *section, const char *key, const char *value,
		 char **path, struct err *e);
