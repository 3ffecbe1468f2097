/* Where people keep secrets: files under the home directory, and a few of the system. */
#pragma once

#include "common/strv.h"

/* Files and directories, relative to home. NULL ends the list. */
extern const char *const credential_stores[];
/* The same for what only root can read, relative to `/`. */
extern const char *const credential_system_stores[];
/* Of `names`, which are relative to home, appends those that exist where a variable such as
 * GNUPGHOME has moved them, and to `usual` the name of each. */
void credentials_find_moved(const char *const *names, const struct strv *env, const char *home,
			    struct strv *out, struct strv *usual);
/* Whether a new file takes its place in everyday use: a shell's history whenever a terminal closes,
 * the password hashes whenever an account changes. */
bool credential_is_rewritten(const char *store);
