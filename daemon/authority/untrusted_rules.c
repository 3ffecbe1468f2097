/* Telling the user what an untrusted project asks for in vain.
 *
 * A rule is left out if it decides some resource in the merged rules, where the trusted rules alone
 * decide more strictly. Such a resource is sought among those that two rules both name. */
#include "daemon/authority/untrusted_rules.h"

#include "common/mem.h"
#include "daemon/authority/contract.h"
#include "daemon/config/agents.h"
#include "daemon/config/keys.h"
#include "daemon/format/budget.h"
#include "daemon/permission/rules.h"

enum {
	COMPARISONS_MAX = 1000 * 1000, /* about one for each rule that is looked at */
	BUILD_COST = 20,	       /* of making one rule */
	NAMED_MAX = 12,		       /* keys of one file that a warning spells out */
};

#define UNNAMED "the project's configuration"

struct survey {
	struct config *config;
	const char *home;
	size_t budget;
	json_object *keys; /* by file, an object whose names are the keys */
};

static void note(struct survey *s, const char *file, const char *key)
{
	json_set_bool(json_at(s->keys, file) ?: json_set(s->keys, file, json_object_new_object()),
		      key, true);
}

/* Builds a text that both patterns match, if there is any; a `?` is not accounted for. The text
 * keeps their `*` as plain characters, which a `*` matches like any other. */
static char *common_text(const char *a, const char *b)
{
	const char *a_end = strrchr(a, '*'), *b_end = strrchr(b, '*');
	if (!a_end || !b_end)
		return xstrdup(a_end ? b : a);
	int a_head = (int)strcspn(a, "*"), b_head = (int)strcspn(b, "*");
	return xformat("%.*s%.*s%.*s%s", a_head > b_head ? a_head : b_head, a_head > b_head ? a : b,
		       (int)(a_end - a) - a_head, a + a_head, (int)(b_end - b) - b_head, b + b_head,
		       strlen(a_end) > strlen(b_end) ? a_end : b_end);
}

static bool names(const struct rule_entry *entry, void *text)
{
	for (size_t i = 0; i < entry->spelling_count; i++)
		if (entry->spellings[i].kind != SPELLING_TAIL &&
		    pattern_match(&entry->spellings[i].pattern, text, strlen(text)))
			return true;
	return false;
}

static bool decides(struct survey *s, const struct ruleset *r, const struct rule_entry *entry,
		    const char *permission, char *text)
{
	return names(entry, text) && budget_spend(&s->budget, r->count) &&
	       ruleset_find(r, permission, names, text, SKETCH_ANY) == entry;
}

/* Nearly every pattern shares some path with the built-in ones for secret files. That is worth a
 * warning only if the rule names such a file, or would allow what is asked for everywhere. */
static bool is_incidental(const struct rule_entry *loose, const struct rule_entry *strict)
{
	if (strict->origin != ORIGIN_BUILT_IN || strict->catch_all)
		return false;
	for (size_t i = 0; i < loose->spelling_count; i++)
		if (names(strict, (char *)loose->spellings[i].pattern.text))
			return false;
	return !loose->catch_all || strict->rule.action == ACTION_DENY;
}

static bool lifts(struct survey *s, const struct ruleset *r, const struct rule_entry *loose,
		  const struct rule_entry *strict)
{
	if (strict->rule.action <= loose->rule.action)
		return false;
	AUTO(mem) char *permission = common_text(loose->rule.permission, strict->rule.permission);
	if (!pattern_match_str(loose->rule.permission, permission) ||
	    !pattern_match_str(strict->rule.permission, permission) || is_incidental(loose, strict))
		return false;
	for (size_t i = 0; i < loose->spelling_count; i++) {
		for (size_t j = 0; j < strict->spelling_count; j++) {
			AUTO(mem)
			char *text = common_text(loose->spellings[i].pattern.text,
						 strict->spellings[j].pattern.text);
			if (names(strict, text) && decides(s, r, loose, permission, text) &&
			    decides(s, r->trusted, strict, permission, text))
				return true;
		}
	}
	return false;
}

static bool lifts_any(struct survey *s, const struct ruleset *r, const struct rule_entry *loose)
{
	size_t cost = 1 + (strlen(loose->rule.permission) + strlen(loose->rule.pattern)) / 32;
	for (size_t i = 0; i < r->trusted->count && budget_spend(&s->budget, cost); i++)
		if (lifts(s, r, loose, &r->trusted->entries[i]))
			return true;
	return false;
}

static bool is_agents(const struct contract *a, const struct rule *rule)
{
	for (size_t i = 0; i < a->rule_count; i++)
		if (str_eq(a->rules[i].pattern, rule->pattern) &&
		    str_eq(a->rules[i].permission, rule->permission) &&
		    str_eq(a->rules[i].source, rule->source))
			return true;
	return false;
}

/* The rules of one agent's definition, or with NULL those that all agents share. */
static void survey_rules(struct survey *s, const struct contract *a)
{
	AUTO(ruleset) struct ruleset *r = ruleset_for(s->config, a ? a->name : NULL, s->home);
	AUTO(mem) char *holder = a ? key_path("agent", a->name) : xstrdup("");
	AUTO(mem) char *rules = key_path(holder, "permission.rules");
	budget_spend(&s->budget, BUILD_COST * r->count);
	for (const struct rule_entry *e = r->entries; e < r->entries + r->count && s->budget; e++) {
		if (e->origin == ORIGIN_BUILT_IN || e->rule.action == ACTION_DENY ||
		    (a && !(budget_spend(&s->budget, a->rule_count) && is_agents(a, &e->rule))) ||
		    !lifts_any(s, r, e))
			continue;
		/* A trusted rule can come to outrank another where the project placed their keys.
		 */
		bool own = e->origin == ORIGIN_UNTRUSTED;
		AUTO(mem)
		char *key = own ? xformat("%s.%s \"%s\": \"%s\"", rules, e->rule.permission,
					  e->rule.pattern, action_name(e->rule.action))
				: xformat("the order of %s", rules);
		note(s, own ? e->rule.source : UNNAMED, key);
	}
}

static bool is_withheld(struct survey *s, const struct contract *a, const char *tool)
{
	struct contract wished = *a;
	wished.trusted = NULL;
	size_t entries = json_count(a->tools) + a->rule_count + 1;
	if (json_object_is_type(a->tools, json_type_object))
		entries += json_object_object_length(a->tools);
	return budget_spend(&s->budget, entries) && contract_grants(&wished, tool) &&
	       !contract_grants(a, tool);
}

static bool gains_tools(struct survey *s, const struct contract *a)
{
	bool gains = false;
	for (const struct builtin_tool *t = builtin_tools; t->name; t++)
		gains |= is_withheld(s, a, t->name);
	for (const struct contract *each = a; each; each = each->trusted) {
		JSON_EACH (name, each->tools)
			gains |= is_withheld(s, a, json_object_get_string(name));
		JSON_MEMBERS (name, on, each->tools)
			gains |= is_withheld(s, a, name);
		for (size_t i = 0; i < each->rule_count; i++)
			gains |= is_withheld(s, a, each->rules[i].permission);
	}
	return gains;
}

static void note_setting(struct survey *s, const struct contract *a, const char *member)
{
	AUTO(mem) char *key = xformat("agent.%s.%s", a->name, member);
	note(s, config_source(s->config, key) ?: UNNAMED, key);
}

static void survey_agent(struct survey *s, const struct contract *a)
{
	if (a->rule_count && s->budget)
		survey_rules(s, a);
	if (!a->trusted)
		return;
	if (gains_tools(s, a))
		note_setting(s, a, "tools");
	const char *mode = json_str(json_at(config_get(s->config, "agent"), a->name), "mode");
	if (mode && !str_eq(mode, "primary") && !a->delegate)
		note_setting(s, a, "mode");
}

static void tell(struct survey *s)
{
	JSON_MEMBERS (file, left, s->keys) {
		AUTO(strv) struct strv named = { 0 };
		JSON_MEMBERS (key, on, left)
			if (named.count < NAMED_MAX)
				strv_add(&named, key);
		if (json_object_object_length(left) > NAMED_MAX)
			strv_push(&named, xformat("and %d more",
						  json_object_object_length(left) - NAMED_MAX));
		AUTO(mem) char *list = strv_join(&named, ", ");
		config_warn(
			s->config,
			xformat("%s: left out until you run `zuno trust`, where it would loosen "
				"your settings or Zuno's defaults: %s",
				file, list));
	}
}

static void forget_survey(UNUSED void *mark)
{
}

void untrusted_rules_warn(struct config *c, const char *home)
{
	if (!config_trusted(c) || config_attached(c, forget_survey))
		return;
	config_attach(c, forget_survey, c);
	AUTO(json) json_object *found = json_object_new_object();
	struct survey s = { c, home, COMPARISONS_MAX, found };
	survey_rules(&s, NULL);
	size_t count;
	const struct contract *agents = contract_list(c, &count);
	for (size_t i = 0; i < count; i++)
		survey_agent(&s, &agents[i]);
	if (!s.budget)
		note(&s, UNNAMED, "any such rules among more than can be listed");
	tell(&s);
}
