/* A server's tools as a model is offered them: under runtime names, and within bounds. */
#pragma once

#include "common/json.h"

/* Whether a runtime name could be one of this server's, which all begin with `SERVER_`. */
bool catalog_may_hold(const char *server, const char *name);
/* From the items of tools/list, an object by runtime name of {description, parameters, original},
 * which the caller owns. */
bool catalog_build(const char *server, json_object *list, json_object **out, struct err *e);
/* What the user should hear about a server's built tools, or NULL. The caller frees it. */
char *catalog_warning(const char *server, json_object *tools);
