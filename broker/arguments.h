/* Bubblewrap's command line. Pure. */
#pragma once

#include "broker/setup.h"

/* Appends the options that build the sandbox or its template, up to but not including `--`. Returns
 * how many descriptors of empty files they expect, from STAGE_FDS on. */
size_t arguments_add(const struct setup *s, bool as_root, bool template, struct strv *argv);
