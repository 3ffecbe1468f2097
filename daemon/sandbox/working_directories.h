/* The directories in which the host's processes work. */
#pragma once

#include "common/strv.h"

/* Appends, once each, those that lie under one of the roots. A process is looked at often while it
 * is young, and then every ten seconds, so that a call costs little more than listing /proc. */
void working_directories_find(const struct strv *roots, struct strv *out);
