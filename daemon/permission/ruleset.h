/* The inside of a ruleset, for ruleset.c, which builds it, and rules.c, which searches it. */
#pragma once

#include "daemon/permission/rules.h"

struct ruleset {
	unsigned refs;
	struct rule_entry *entries;
	size_t count;
	struct ruleset *trusted; /* owned; as ruleset_trusted */
	struct strv homes;	 /* as given, and canonical where that differs */
	struct strv texts;	 /* what the spellings borrow */
};

/* As ruleset_get, uncached. Without an agent, it has the rules that all share. */
struct ruleset *ruleset_for(const struct config *c, const struct contract *a, const char *home);
/* The permission's bit in a rule's `keys`; 0 for one that has no meaning of its own. */
unsigned permission_key(const char *permission);
