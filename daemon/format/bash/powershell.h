/* Respelling PowerShell as bash, so that the risk gate knows its commands and its homes. */
#pragma once

#include "daemon/format/bash/arena.h"

/* Only a guess: the commands that remove, move or change directory, and the way to name a path. */
const char *powershell_as_bash(struct arena *a, const char *text);
