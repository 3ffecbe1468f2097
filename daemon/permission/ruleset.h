/* The built-in, configured and agent's rules, in the order of evaluation. */
#pragma once

#include "daemon/format/pattern.h"
#include "daemon/permission/gate.h"

/* One way to spell what a rule names. */
struct spelling {
	struct pattern pattern;
	enum {
		SPELLING_WHOLE,
		SPELLING_ANY_DEPTH, /* of a relative path, below any directory */
		SPELLING_TAIL,	    /* the relative tail of an absolute path */
		SPELLING_PROGRAM,   /* of a command, less its program's directory */
	} kind;
};

struct rule_entry {
	struct rule rule;
	enum { ORIGIN_BUILT_IN, ORIGIN_TRUSTED, ORIGIN_UNTRUSTED } origin;
	unsigned keys;	/* which of the permissions that Zuno itself uses it governs */
	bool catch_all; /* its pattern is `*` */
	uint64_t needs; /* the bits of a sketch that each of its spellings needs */
	struct spelling *spellings;
	size_t spelling_count;
};

/* Not changed once made. */
struct ruleset {
	struct rule_entry *entries;
	size_t count;
	struct ruleset *trusted; /* the same agent's in config_trusted; NULL if there is none */
	struct strv homes;	 /* as given, and canonical where that differs */
	struct strv texts;	 /* what the entries borrow */
	char *agent;
	struct ruleset *next; /* among those of one configuration */
};

/* The built-in rules, the shared ones, an agent's own, and last the shared ones that are managed.
 */
struct ruleset *ruleset_new(const struct config_rule *shared, size_t count,
			    const struct config_rule *own, size_t own_count, const char *home);
/* An agent's rules, or with NULL those that all agents share. */
struct ruleset *ruleset_for(const struct config *c, const char *agent, const char *home);
void drop_ruleset(struct ruleset **r);
/* As ruleset_for, but made once. The result lives as long as c. */
const struct ruleset *ruleset_get(struct config *c, const char *agent, const char *home);

/* The permission's bit in a rule's `keys`; 0 for one that has no meaning of its own. */
unsigned permission_key(const char *permission);
/* Whether a permission's resources are files. */
bool permission_takes_paths(const char *permission);
/* Forward slashes, and no `.` segment or repeated separator; `..` stays. The caller frees it. */
char *rule_path_normal(const char *path);
