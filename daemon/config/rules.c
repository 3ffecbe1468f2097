/* From permission.rules and the `tools` switch to an ordered list of rules. */
#include "common/mem.h"
#include "daemon/config/agents.h"
#include "daemon/config/layer.h"

static json_object *rules_of(json_object *holder)
{
	return json_at(json_at(holder, "permission"), "rules");
}

static bool check_keys(json_object *holder, const char *path, struct err *e)
{
	AUTO(mem) char *rules = key_path(path, "permission.rules");
	JSON_MEMBERS (name, rule, rules_of(holder))
		if (!str_eq(tool_permission(name), name))
			return fail(
				e, ERR_CONFIG, 0,
				"%s.%s would govern nothing, because the tool \"%s\" asks under "
				"permission \"%s\"; write the rule under %s.%s",
				rules, name, name, tool_permission(name), rules,
				tool_permission(name));
	return true;
}

static bool check_switches(json_object *tools, struct err *e)
{
	AUTO(json) json_object *first = json_object_new_object();
	JSON_MEMBERS (name, value, tools) {
		const char *permission = tool_permission(name),
			   *other = json_str(first, permission);
		if (!other)
			json_set_str(first, permission, name);
		else if (!json_object_equal(json_at(tools, other), value))
			return fail(
				e, ERR_CONFIG, 0,
				"tools \"%s\" is %s and tools \"%s\" is %s, but both are governed "
				"by permission \"%s\"; one rule cannot be both, so set them alike "
				"or write the rule under permission.rules.%s",
				other, json_text(json_at(tools, other), NULL), name,
				json_text(value, NULL), permission, permission);
	}
	return true;
}

/* Written rules follow the switches, and so refine them. Only a tool that is switched off by name
 * comes later, so that a catch-all rule does not switch it on again. */
static void fold_switches(json_object *layer, json_object *tools)
{
	json_object *written = rules_of(layer), *rules = json_object_new_object();
	JSON_MEMBERS (name, value, tools)
		json_set_str(rules, tool_permission(name),
			     json_object_get_boolean(value) ? "allow" : "deny");
	JSON_MEMBERS (name, rule, written) {
		json_object *patterns = json_object_get(rule);
		if (json_at(rules, name) && json_object_is_type(rule, json_type_object)) {
			json_object_put(patterns);
			patterns = json_strings("*", json_str(rules, name));
			JSON_MEMBERS (pattern, action, rule) {
				json_object_object_del(patterns, pattern);
				json_set(patterns, pattern, json_object_get(action));
			}
		}
		json_object_object_del(rules, name);
		json_set(rules, name, patterns);
	}
	JSON_MEMBERS (name, value, tools) {
		const char *permission = tool_permission(name);
		if (!written || json_object_get_boolean(value) || strpbrk(name, "*?") ||
		    json_at(written, permission))
			continue;
		json_object_object_del(rules, permission);
		json_set_str(rules, permission, "deny");
	}
	json_set(json_at(layer, "permission")
			 ?: json_set(layer, "permission", json_object_new_object()),
		 "rules", rules);
}

/* A new agent that has any tool switched on has only those. That is spelled out in its own layer,
 * so that it still holds when a later one switches them off. */
static void close_switches(json_object *agent)
{
	json_object *tools = json_at(agent, "tools");
	bool any = false;
	JSON_MEMBERS (name, on, tools)
		any |= json_object_get_boolean(on);
	if (!any || json_at(tools, "*"))
		return;
	json_object *closed = json_object_new_object();
	json_set_bool(closed, "*", false);
	JSON_MEMBERS (name, on, tools)
		json_set(closed, name, json_object_get(on));
	json_set(agent, "tools", closed);
}

bool rules_fold(json_object *layer, struct err *e)
{
	json_object *tools = json_at(layer, "tools");
	if (!check_keys(layer, "", e) || !check_switches(tools, e))
		return false;
	JSON_MEMBERS (name, agent, json_at(layer, "agent")) {
		AUTO(mem) char *path = key_path("agent", name);
		if (!check_keys(agent, path, e))
			return false;
		if (!check_switches(json_at(agent, "tools"), e))
			return fail_in(e, "%s", path);
		if (!builtin_agent(name))
			close_switches(agent);
	}
	if (tools)
		fold_switches(layer, tools);
	return true;
}

static void warn_if_misnamed(struct config *c, const struct layer *l, const char *name)
{
	const char *meant = strcasecmp(name, "bash") == 0 ? "shell" : NULL;
	for (const struct builtin_tool *t = builtin_tools; t->name; t++)
		if (strcasecmp(name, t->name) == 0)
			meant = t->name;
	if (!meant || str_eq(meant, name))
		return;
	AUTO(mem)
	char *warning = xformat("%s: \"%s\" names no built-in tool, and governs none; write \"%s\"",
				l->source, name, meant);
	strv_add_once(&c->warnings, warning);
}

void rules_warn(struct config *c, const struct layer *l)
{
	JSON_MEMBERS (name, rule, rules_of(l->value))
		warn_if_misnamed(c, l, name);
	JSON_MEMBERS (agent, entry, json_at(l->value, "agent")) {
		JSON_MEMBERS (name, rule, rules_of(entry))
			warn_if_misnamed(c, l, name);
		JSON_MEMBERS (name, on, json_at(entry, "tools"))
			warn_if_misnamed(c, l, name);
		JSON_EACH (name, json_at(entry, "tools"))
			warn_if_misnamed(c, l, json_object_get_string(name));
	}
}

struct rule_list {
	struct config_rule *items;
	size_t count;
};

static void add_rule(struct rule_list *list, const struct layer *l, const char *permission,
		     const char *pattern, json_object *action)
{
	*PUSH(list->items, list->count) = (struct config_rule){
		.permission = permission,
		.pattern = pattern,
		.action = json_object_get_string(action),
		.source = l->source,
		.standing = l->kind == LAYER_MANAGED		      ? RULE_MANAGED
			    : l->kind == LAYER_PROJECT && !l->trusted ? RULE_UNTRUSTED
								      : RULE_TRUSTED,
	};
}

/* Adds the rules of one managed layer, or with NULL the merged rules that are not managed. */
static void add_rules(const struct config *c, const struct layer *managed, const char *agent,
		      struct rule_list *list)
{
	json_object *holder = managed ? managed->value : c->merged;
	if (agent)
		holder = json_at(json_at(holder, "agent"), agent);
	JSON_MEMBERS (permission, rule, rules_of(holder)) {
		AUTO(json) json_object *whole = json_object_new_object();
		bool single = json_object_is_type(rule, json_type_string);
		json_set(whole, "*", json_object_get(rule));
		JSON_MEMBERS (pattern, action, single ? whole : rule) {
			const struct layer *l = origin_of(c, action)->layer;
			if (managed || l->kind != LAYER_MANAGED)
				add_rule(list, l, permission, single ? "*" : pattern, action);
		}
	}
}

struct config_rule *config_list_rules(const struct config *c, const char *agent, size_t *count)
{
	struct rule_list list = { 0 };
	add_rules(c, NULL, agent, &list);
	/* In their merged places, a lower layer's order would decide what outranks them. */
	for (const struct layer *l = c->layers; l; l = l->next)
		if (l->kind == LAYER_MANAGED)
			add_rules(c, l, agent, &list);
	*count = list.count;
	return list.items;
}
