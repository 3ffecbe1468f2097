/* The most that the broker grants, whatever a daemon asks. It comes from the command line. */
#pragma once

#include "proto/command.h"

void ceiling_forbid_native(void);
/* Once there is a root, which must be canonical, all that is granted must lie under one. */
void ceiling_add_root(char *take_root);
/* Looks at the disk, so it is for a task. It makes nothing. */
bool ceiling_admits(const struct sandbox_policy *p, bool native, struct err *e);
