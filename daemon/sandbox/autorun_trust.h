/* The part of `zuno trust` that shows held autorun files (autorun.h), and puts them in place. */
#pragma once

#include "common/json.h"
#include "daemon/config/invocation.h"

/* These do what trust_show and trust_grant do, and cover the files that are held under the
 * invocation's writable roots too. They block, and may run off the loop. */
bool autorun_trust_show(const struct invocation *i, json_object **out, struct err *e);
bool autorun_trust_grant(const struct invocation *i, const char *digest, json_object **out,
			 struct err *e);
