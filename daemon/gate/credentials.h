/* Where people keep secrets: files under the home directory, and environment variables. */
#pragma once

#include "common/scope.h"

/* Files and directories, relative to home. NULL ends the list. */
extern const char *const credential_stores[];

/* Whether NAME=value looks like a secret, by its name or by its value. */
bool credential_variable(const char *entry);
