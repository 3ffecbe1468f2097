/* The environment that a command gets. */
#pragma once

#include "daemon/process/launch.h"

/* Fills env, which the caller drops, from the invocation's. */
void environment_build(const struct authority *a, const struct launch *l, struct strv *env);
/* Whether the invocation's NAME=value is kept from commands as a secret. */
bool environment_withholds(const struct authority *a, const char *entry);
/* For a Git command: its housekeeping must not detach, since nothing outlives a command. */
void environment_for_git(struct strv *env);
