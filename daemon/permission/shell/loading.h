/* Telling a command that loads a secret file from one that shows, copies or sends it. */
#pragma once

#include "daemon/format/bash/run.h"

/* Whether the run takes a file of this resolved path for its own use, so that no built-in rule need
 * ask about it. `line` is the whole command line. */
bool loading_is(const char *line, const struct run *run, enum access access, const char *path);
