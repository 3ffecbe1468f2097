/* Finding the rule that decides. */
#include "daemon/permission/rules.h"

#include "common/path.h"
#include "daemon/config/agents.h"

static bool governs(const struct rule_entry *entry, unsigned key, const char *permission)
{
	return key ? entry->keys & key : pattern_match_str(entry->rule.permission, permission);
}

/* The tool that this one comes with, as `bg` does with `shell`; NULL for most. */
static const char *leader_of(const char *permission)
{
	const struct builtin_tool *tool = builtin_tool(permission);
	return tool ? tool->comes_with : NULL;
}

/* `"*": "deny"` followed by `"shell": "allow"` is meant to leave a working shell. So such a deny
 * does not apply to a tool like `bg`, whose leader a later rule brings back. */
static bool spares(const struct ruleset *r, const struct rule_entry *deny, const char *permission)
{
	if (deny->rule.action != ACTION_DENY || !str_eq(deny->rule.permission, "*"))
		return false;
	const char *leader = leader_of(permission);
	for (const struct rule_entry *later = deny + 1; leader && later < r->entries + r->count;
	     later++)
		if (later->rule.action != ACTION_DENY &&
		    governs(later, permission_key(leader), leader))
			return true;
	return false;
}

/* The first built-in rule matches everything, and ends the search. */
const struct rule_entry *ruleset_find(const struct ruleset *r, const char *permission,
				      rule_test *test, void *subject, uint64_t sketch)
{
	unsigned key = permission_key(permission);
	const struct rule_entry *entry = r->entries + r->count - 1;
	while (entry->needs & ~sketch || !governs(entry, key, permission) ||
	       !(entry->catch_all || test(entry, subject)) || spares(r, entry, permission))
		entry--;
	return entry;
}

bool rule_matches(const struct rule_entry *entry, const char *text, size_t size)
{
	for (size_t i = 0; i < entry->spelling_count; i++)
		if (entry->spellings[i].kind == SPELLING_WHOLE &&
		    pattern_match(&entry->spellings[i].pattern, text, size))
			return true;
	return false;
}

static bool names(const struct rule_entry *entry, void *resource)
{
	return rule_matches(entry, resource, strlen(resource));
}

const struct rule *ruleset_find_name(const struct ruleset *r, const char *permission,
				     const char *resource)
{
	uint64_t sketch = pattern_sketch(resource, strlen(resource));
	return &ruleset_find(r, permission, names, (void *)resource, sketch)->rule;
}

static bool admits_some(const struct rule_entry *entry, UNUSED void *subject)
{
	return entry->rule.action != ACTION_DENY;
}

bool gate_denies_all(const struct gate *g, const char *permission)
{
	const char *leader = leader_of(permission);
	if (leader && gate_denies_all(g, leader))
		return true;
	while (g &&
	       admits_some(ruleset_find(g->rules, permission, admits_some, NULL, SKETCH_ANY), NULL))
		g = g->parent;
	return g;
}

/* Whether a later rule lets some of a denied path be read after all. */
static bool is_reopened(const struct ruleset *r, const struct rule_entry *deny,
			const char *workspace, const char *path)
{
	for (const struct rule_entry *later = deny + 1; later < r->entries + r->count; later++) {
		if (!(later->keys & permission_key("read")) || later->rule.action == ACTION_DENY)
			continue;
		const char *pattern = later->rule.pattern;
		AUTO(mem) char *named = path_expand(workspace, r->homes.items[0], pattern);
		if (later->catch_all || path_within(named, path) ||
		    (later->rule.action == ACTION_ALLOW && pattern_match_str(named, path)))
			return true;
	}
	return false;
}

void ruleset_denied_paths(const struct ruleset *r, const char *workspace, struct strv *out)
{
	unsigned key = permission_key("read");
	for (const struct rule_entry *entry = r->entries; entry < r->entries + r->count; entry++) {
		if (entry->rule.action != ACTION_DENY || entry->origin == ORIGIN_BUILT_IN ||
		    !(entry->keys & key) || entry->catch_all)
			continue;
		AUTO(mem) char *named = rule_path_normal(entry->rule.pattern);
		if (str_ends(named, "/*") || str_ends(named, "/**"))
			*strrchr(named, '/') = 0;
		if (!*named || !pattern_is_literal(named))
			continue;
		AUTO(mem) char *path = path_expand(workspace, r->homes.items[0], named);
		if (!is_reopened(r, entry, workspace, path))
			strv_add_once(out, path);
	}
	if (r->trusted)
		ruleset_denied_paths(r->trusted, workspace, out);
}
