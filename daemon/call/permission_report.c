/* What `zuno debug permissions` shows. */
#include "daemon/call/permission_report.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/authority/product_agent_verdict.h"
#include "daemon/config/agents.h"
#include "daemon/files/pinned.h"
#include "daemon/permission/rules.h"
#include "daemon/permission/shell/judge.h"
#include "daemon/permission/verdict.h"

static const char *const still_enforced[] = { "explicit deny", "catastrophic shell denial",
					      "sandbox authority", "argument validation" };

/* The names that stand for a file tool, and how that tool takes its path. */
static const struct file_tool {
	const char *name, *permission;
	enum pin_use use;
} file_tools[] = {
	{ "read", "read", PIN_READ },	      { "lsp", "lsp", PIN_READ },
	{ "edit", "edit", PIN_WRITE },	      { "write", "edit", PIN_WRITE },
	{ "apply_patch", "edit", PIN_WRITE }, { "list", "list", PIN_BROWSE },
	{ "grep", "grep", PIN_BROWSE },	      { "glob", "glob", PIN_BROWSE },
};

static const struct rule unnamed_tool = { "*", "*", ACTION_DENY, "agent contract" };

static json_object *rule_json(const struct rule *rule)
{
	return rule ? json_strings("permission", rule->permission, "pattern", rule->pattern,
				   "action", action_name(rule->action), "source", rule->source)
		    : NULL;
}

static json_object *rules_json(const struct ruleset *r)
{
	json_object *rules = json_object_new_array();
	json_push(rules, rule_json(&unnamed_tool));
	for (size_t i = 0; i < r->count; i++)
		json_push(rules, rule_json(&r->entries[i].rule));
	return rules;
}

static bool is_granted(const struct contract *agent, const char *permission)
{
	if (str_eq(permission, "edit"))
		return contract_grants(agent, "edit") || contract_grants(agent, "write") ||
		       contract_grants(agent, "apply_patch");
	return str_eq(permission, "external_directory") || str_eq(permission, "git_metadata") ||
	       contract_grants(agent, permission);
}

static void judge_file(const struct authority *a, const struct file_tool *tool, const char *path,
		       struct verdict *v)
{
	struct pinned *pinned = NULL;
	struct err e;
	if (!pinned_new(a, path, tool->use, tool->permission, v, &pinned, &e))
		verdict_add_guard(v, &a->gate, ACTION_DENY, tool->permission, path, e.msg);
	pinned_free(pinned);
}

/* Any spelling of a directory is judged in the one that asks and grants use. */
static void judge_directory(const struct authority *a, const char *resource, struct verdict *v)
{
	const char *plain = str_after(resource, "\\\\?\\");
	AUTO(mem) char *normal = rule_path_normal(plain ? plain : resource);
	AUTO(mem) char *clean = path_expand("", a->invocation->dirs.home, normal);
	AUTO(mem) char *pattern = str_ends(clean, "*") ? xstrdup(clean) : path_join(clean, "*");
	gate_judge(&a->gate, "external_directory", pattern, pattern, false, v);
}

static void judge(const struct authority *a, const struct permission_query *q, struct verdict *v)
{
	const struct file_tool *tool = file_tools, *end = file_tools + COUNT(file_tools);
	while (tool < end && !str_eq(tool->name, q->permission))
		tool++;
	if (!is_granted(a->contract, q->permission))
		verdict_add_rule(v, &a->gate, &unnamed_tool, q->permission, q->resource, NULL);
	else if (tool < end)
		judge_file(a, tool, q->resource, v);
	else if (str_eq(q->permission, "external_directory"))
		judge_directory(a, q->resource, v);
	else if (str_eq(q->permission, "shell"))
		gate_judge_shell(&a->gate,
				 &(struct shell_line){ q->resource, a->invocation->directory,
						       q->expected_git_head,
						       shell_is_foreign(a->config),
						       .git_facts = q->git_facts },
				 v);
	else if (str_eq(q->permission, "task") && product_agent_find(a->config, q->resource))
		product_agent_judge(a, q->resource, v);
	else
		gate_judge(&a->gate, tool_permission(q->permission), q->resource, q->resource,
			   q->side_effect, v);
}

static json_object *decision_json(const struct authority *a, const struct permission_query *q)
{
	AUTO(verdict) struct verdict v = { 0 };
	judge(a, q, &v);
	json_object *decision =
		json_strings("permission", q->permission, "resource", q->resource, "ruleAction",
			     action_name(v.rule_action), "effectiveAction", action_name(v.action));
	json_set(decision, "matchedRule", rule_json(v.rule));
	json_set_str(decision, "reason", v.reason);
	json_set_bool(decision, "gitMetadata", v.git_metadata);
	json_object *asks = json_set(decision, "asks", json_object_new_array());
	for (const struct ask *ask = v.asks; ask < v.asks + v.ask_count; ask++) {
		json_object *item = json_push(
			asks, json_strings("permission", ask->permission, "reason", ask->reason));
		json_set(item, "patterns", json_from_strv(&ask->patterns));
		json_set(item, "always", json_from_strv(&ask->always));
		json_set_bool(item, "humanOnly", ask->human_only);
	}
	return decision;
}

json_object *permission_report(const struct authority *a, const struct permission_query *q)
{
	json_object *report =
		json_strings("agent", a->contract->name, "directory", a->invocation->directory,
			     "configuredMode", permission_mode_name(a->gate.configured_mode),
			     "mode", permission_mode_name(a->gate.mode));
	json_set(report, "rules", rules_json(a->gate.rules));
	if (a->gate.rules->trusted)
		json_set(report, "trustedRules", rules_json(a->gate.rules->trusted));
	json_set(report, "warnings", json_from_strv(config_warnings(a->config)));
	AUTO(json) json_object *contract = contract_json(a->contract);
	json_set(report, "tools", json_object_get(json_at(contract, "tools")));
	json_object *enforced = json_set(report, "allowAllStillEnforces", json_object_new_array());
	for (size_t i = 0; i < COUNT(still_enforced); i++)
		json_push(enforced, json_object_new_string(still_enforced[i]));
	json_set_str(report, "excludes",
		     "answers saved by \"always\", and the tools of connected MCP servers");
	json_set(report, "decision", q->permission ? decision_json(a, q) : NULL);
	return report;
}
