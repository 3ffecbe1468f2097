/* The inside of a ruleset, for ruleset.c, which builds it, and rules.c, which searches it. */
#pragma once

#include "daemon/gate/rules.h"

struct ruleset {
	unsigned refs;
	struct rule_entry *entries;
	size_t count;
	unsigned guarded;  /* the keys that a built-in ask or deny governs */
	struct strv homes; /* as given, and canonical where that differs */
	struct strv texts; /* what the spellings borrow */
};

/* The permission's bit in a rule's `keys`; 0 for one that has no meaning of its own. */
unsigned permission_key(const char *permission);
