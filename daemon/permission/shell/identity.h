/* Whether a command is the program that its name suggests. */
#pragma once

#include "daemon/format/bash/run.h"

/* Whether a run is of the system's program of that name, in an environment that leaves it so. */
bool identity_is_genuine(const struct run *run);
/* Whether setting this `name=value` can change which code a later command runs. */
bool identity_depends_on(const char *assignment);
