/* What "always" answers have saved. Each belongs to one session, and lives only in memory. */
#pragma once

#include "daemon/permission/gate.h"

void grants_add(const char *session, const char *permission, const struct strv *patterns);
/* Whether every piece of the ask is covered. One that has nothing to save never is. */
bool grants_cover(const char *session, const struct ask *a);
/* A session's grants in the shape of rules: [{permission, pattern, action, source}]. */
json_object *grants_json(const char *session);
void grants_withdraw(const char *session);
