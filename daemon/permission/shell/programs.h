/* What well-known programs do with their operands. */
#pragma once

#include "daemon/format/bash/run.h"

/* The words of a run that name files, or may. */
struct operands programs_operands(const struct run *run);
/* Whether the run itself is known to change no file and to run no code. What it starts as a
 * wrapper, and its redirections, are not counted. */
bool programs_only_reads(const struct run *run);
/* Whether anything is known of what a program does with its operands. */
bool programs_know(const char *program);
/* Whether a program is known to take files or text, and no subcommand. */
bool programs_include(const char *program);
/* Whether a program does nothing when it is given only options. */
bool programs_need_operand(const char *program);
