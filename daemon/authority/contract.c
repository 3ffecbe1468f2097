/* Agents: joining the built-in ones with their definitions, and deciding which tools each has. */
#include "daemon/authority/contract.h"

#include "common/mem.h"
#include "daemon/config/agents.h"
#include "daemon/config/keys.h"

#include <fnmatch.h>

struct contracts {
	struct contract *items;
	size_t count;
};

static void contracts_free(void *data)
{
	struct contracts *all = data;
	for (size_t i = 0; i < all->count; i++)
		free((void *)all->items[i].rules);
	free(all->items);
	free(all);
}

static const char *stricter_mode(const struct config *c, json_object *definition)
{
	const struct key *k = key_child(key_child(&key_root, "permission"), "mode");
	const char *own = json_str(json_at(definition, "permission"), "mode");
	return own && key_choice(k, own) < key_choice(k, config_str(c, "permission.mode")) ? own
											   : NULL;
}

static const struct contract *named(struct config *c, const char *name)
{
	size_t count;
	const struct contract *all = contract_list(c, &count);
	for (size_t i = 0; i < count; i++)
		if (str_eq(all[i].name, name))
			return &all[i];
	return NULL;
}

static struct contract define(const struct config *c, const char *name)
{
	static const struct builtin_agent blank = { .description = "",
						    .tools = TOOLS_WORKER,
						    .delegate = true };
	const struct builtin_agent *builtin = builtin_agent(name), *base = builtin ?: &blank;
	json_object *definition = json_at(config_get(c, "agent"), name);
	const char *mode = json_str(definition, "mode");
	struct contract a = {
		.name = name,
		.description = json_str(definition, "description") ?: base->description,
		.prompt = json_str(definition, "prompt") ?: base->prompt,
		.model = json_str(definition, "model"),
		.read_only = base->read_only || json_flag(definition, "readOnly"),
		.delegate = mode ? !str_eq(mode, "primary") : base->delegate,
		.permission_mode = stricter_mode(c, definition),
		.usual_tools = base->tools,
		.tool_ceiling = base->tools | TOOLS_REPORT | TOOLS_RUNTIME |
				(builtin ? 0 : TOOLS_DELEGATE | TOOLS_GOAL),
		.tools = json_at(definition, "tools"),
	};
	a.rules = config_list_rules(c, name, &a.rule_count);
	if (config_trusted(c) && (a.trusted = named(config_trusted(c), name)))
		a.delegate &= a.trusted->delegate;
	if (a.read_only) {
		a.tool_ceiling &= ~TOOLS_EDIT;
		a.usual_tools &= ~(TOOLS_RUNTIME | (base->read_only ? 0 : TOOLS_REPORT));
	}
	if (json_object_is_type(a.tools, json_type_array))
		a.usual_tools = 0;
	return a;
}

const struct contract *contract_list(struct config *c, size_t *count)
{
	struct contracts *all = config_attached(c, contracts_free);
	if (!all) {
		config_attach(c, contracts_free, all = NEW(struct contracts));
		for (const struct builtin_agent *a = builtin_agents; a->name; a++)
			*PUSH(all->items, all->count) = define(c, a->name);
		JSON_MEMBERS (name, definition, config_get(c, "agent"))
			if (!builtin_agent(name))
				*PUSH(all->items, all->count) = define(c, name);
	}
	*count = all->count;
	return all->items;
}

bool contract_find(struct config *c, const char *name, const struct contract **out, struct err *e)
{
	if ((*out = named(c, name ?: DEFAULT_AGENT)))
		return true;
	size_t count;
	const struct contract *all = contract_list(c, &count);
	AUTO(strv) struct strv names = { 0 };
	for (size_t i = 0; i < count; i++)
		strv_add(&names, all[i].name);
	AUTO(mem) char *known = strv_join(&names, ", ");
	return fail(e, ERR_CONFIG, 0, "unknown agent \"%s\"; the agents are %s", name, known);
}

/* Whether an entry of a definition covers a tool. One that grants must name a tool that is
 * `explicit`, and a bare `*` names none. */
static bool covers(const char *entry, const char *tool, bool explicit)
{
	if (explicit && !entry[strspn(entry, "*?")])
		return false;
	return fnmatch(entry, tool, 0) == 0 ||
	       (str_eq(tool_permission(tool), "edit") && str_eq(tool_permission(entry), "edit"));
}

/* An agent's own rule that admits a tool names it as well as its list would. */
static bool named_by_rule(const struct contract *a, const char *tool)
{
	for (size_t i = 0; i < a->rule_count; i++) {
		const struct config_rule *r = &a->rules[i];
		if (!str_eq(r->action, "deny") && covers(r->permission, tool, true))
			return true;
	}
	return false;
}

bool contract_grants(const struct contract *a, const char *tool)
{
	const struct builtin_tool *known = builtin_tool(tool);
	if (known && known->comes_with)
		return contract_grants(a, known->comes_with);
	unsigned group = known ? known->group : TOOLS_RUNTIME;
	if (!(a->tool_ceiling & group) || (a->trusted && !contract_grants(a->trusted, tool)))
		return false;
	bool explicit = a->read_only && group == TOOLS_RUNTIME;
	bool granted = a->usual_tools & group || (a->usual_tools && named_by_rule(a, tool));
	JSON_EACH (entry, a->tools)
		granted |= covers(json_object_get_string(entry), tool, explicit);
	JSON_MEMBERS (entry, on, a->tools)
		if (covers(entry, tool, explicit && json_object_get_boolean(on)))
			granted = json_object_get_boolean(on);
	return granted;
}

bool contract_may_grant_runtime(const struct contract *a)
{
	return a->usual_tools & TOOLS_RUNTIME || a->tools || a->rule_count;
}

json_object *contract_json(const struct contract *a)
{
	json_object *agent = json_strings("name", a->name, "description", a->description);
	json_set_str(agent, "model", a->model);
	json_set_bool(agent, "readOnly", a->read_only);
	json_set_bool(agent, "delegate", a->delegate);
	json_set_bool(agent, "builtIn", builtin_agent(a->name));
	json_object *tools = json_set(agent, "tools", json_object_new_array());
	for (const struct builtin_tool *t = builtin_tools; t->name; t++)
		if (contract_grants(a, t->name))
			json_push(tools, json_object_new_string(t->name));
	return agent;
}
