/* Finding the rule that decides. */
#pragma once

#include "daemon/permission/ruleset.h"

typedef bool rule_test(const struct rule_entry *entry, void *subject);
/* The last rule for the permission that passes `test`, which sees them last first and is not
 * asked about a catch-all, nor about one that needs more than the subject's sketch has. There
 * always is one. */
const struct rule_entry *ruleset_find(const struct ruleset *r, const char *permission,
				      rule_test *test, void *subject, uint64_t sketch);
/* The same, for a resource that has one spelling. */
const struct rule *ruleset_find_name(const struct ruleset *r, const char *permission,
				     const char *resource);
bool rule_matches(const struct rule_entry *entry, const char *text, size_t size);
/* Appends the paths that `read` denies name outright, for the sandbox to hide. */
void ruleset_denied_paths(const struct ruleset *r, const char *workspace, struct strv *out);
