/* The ordered rules, and finding the one that decides. */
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

/* The rules for these layers, uncached. */
struct ruleset *ruleset_new(const struct config_rule *configured, size_t count,
			    const struct contract *a, const char *home);
const struct rule_entry *ruleset_entries(const struct ruleset *r, size_t *count);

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

/* Whether it is one of the keys that have a meaning of their own, such as git_metadata. */
bool permission_is_built_in(const char *permission);
/* Whether a permission's resources are files. */
bool permission_takes_paths(const char *permission);
/* Forward slashes, and no `.` segment or repeated separator; `..` stays. The caller frees it. */
char *rule_path_normal(const char *path);
