/* Judging a task for another vendor's agent, which no rule can admit without an ask. */
#pragma once

#include "daemon/authority/authority.h"

/* The entry of productAgent that is switched on, or NULL. It goes before an agent of that name. */
json_object *product_agent_find(const struct config *c, const char *name);
/* For a name that product_agent_find knows. */
void product_agent_judge(const struct authority *a, const char *name, struct verdict *v);
