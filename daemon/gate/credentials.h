/* Where people keep secrets: files under the home directory, and environment variables. */
#pragma once

#include "common/strv.h"

/* Files and directories, relative to home. NULL ends the list. */
extern const char *const credential_stores[];
/* Appends the stores that exist where a variable such as GNUPGHOME has moved them. */
void credentials_find_moved(const struct strv *env, const char *home, struct strv *out);
/* A shell puts a new file in the place of its history whenever a terminal closes. */
bool credential_is_history(const char *store);

/* Whether NAME=value looks like a secret, by its name or by its value. */
bool credential_variable(const char *entry);
