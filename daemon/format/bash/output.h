/* Guessing what a command prints, for the substitution or the pipe that takes it in. */
#pragma once

#include "daemon/format/bash/run.h"
#include "daemon/format/bash/scope.h"

/* Roughly the output, with a HOLE for what is not known and a wildcard for what a listing finds.
 * NULL if there is no clue. `input` is the same for stdin. It lasts as long as the run does. */
const char *output_guess(struct scope *s, const struct run *run, const char *input);
