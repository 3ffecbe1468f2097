/* Telling the user what an untrusted project asks for in vain. Nothing here decides a call. */
#pragma once

#include "daemon/config/config.h"

/* Adds to c's warnings the rules, tools and agent modes that would loosen what the trusted layers
 * say. Only the first call for a configuration does any work. */
void untrusted_rules_warn(struct config *c, const char *home);
