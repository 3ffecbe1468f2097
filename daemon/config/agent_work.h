/* Telling which files came from an agent's work, by when they were written. */
#pragma once

#include "common/scope.h"

/* Whether the file appeared or changed during a call that could write to it. For one that the user
 * has `adopted` before, only its last change counts. Blocks briefly. */
bool agent_work_made(const char *data_directory, const char *path, bool adopted);
/* Whether a workspace's own `.git` appeared during a call there. */
bool agent_work_made_repository(const char *data_directory, const char *workspace);
