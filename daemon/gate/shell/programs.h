/* What well-known programs do with their operands. */
#pragma once

#include "daemon/gate/shell/run.h"

/* The words of a run that name files, or may. */
struct operands programs_operands(const struct run *run);
/* Whether the run itself is known to change no file and to run no code. What it starts as a
 * wrapper, and its redirections, are not counted. */
bool programs_only_reads(const struct run *run);
/* Whether a program is known to take files or text, and no subcommand. */
bool programs_include(const char *program);
/* Whether a run is of the system's program of that name, in an environment that leaves it so. */
bool programs_is_genuine(const struct run *run);
/* Whether setting this `name=value` can change which code a later command runs. */
bool programs_heed(const char *assignment);
/* The options that a program takes a value for before its subcommand. */
struct option_set programs_global_options(const char *program);
