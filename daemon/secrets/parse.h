/* Reading the secrets out of a secret file. Safe on any thread. */
#pragma once

#include "daemon/mask/values.h"
#include "daemon/permission/secret_files.h"

/* Takes what it can from content that is damaged. `name` is the file's, for values without one. */
void parse_secrets(const struct secret_file *kind, const char *name, struct slice content,
		   struct values *out);
