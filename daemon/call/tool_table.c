/* The table of tools, and what follows from its rows. */
#include "daemon/call/tool_table.h"

#include "daemon/call/mcp_tools.h"

#include <assert.h>

/* In the order in which a model is offered them, and ended by NULL. */
static const struct tool *tools[32];
static size_t tool_count;

void tools_register(const struct tool *const *list)
{
	for (; *list; list++) {
		assert(tool_count + 1 < COUNT(tools) && !tool_find((*list)->name));
		assert(!!(*list)->run + !!(*list)->run_now + !!(*list)->run_off_loop == 1);
		tools[tool_count++] = *list;
	}
}

static const char *const type_names[] = {
	[PARAM_STRING] = "string",
	[PARAM_INTEGER] = "integer",
	[PARAM_BOOLEAN] = "boolean",
};

const struct tool *tool_find(const char *name)
{
	const struct tool *const *t = tools;
	while (*t && !str_eq((*t)->name, name))
		t++;
	return *t;
}

static json_object *param_schema(const struct param *p)
{
	json_object *schema = p->type == PARAM_JSON ? json_tokener_parse(p->schema)
						    : json_strings("type", type_names[p->type]);
	if (p->description)
		json_set_str(schema, "description", p->description);
	json_object *choices =
		p->choices ? json_set(schema, "enum", json_object_new_array()) : NULL;
	for (const char *const *choice = p->choices; choice && *choice; choice++)
		json_push(choices, json_object_new_string(*choice));
	return schema;
}

static json_object *describe(const struct tool *t)
{
	json_object *tool = json_strings("name", t->name, "description", t->description);
	json_object *schema = json_set(tool, "parameters", json_strings("type", "object"));
	json_object *properties = json_set(schema, "properties", json_object_new_object());
	json_object *required = json_set(schema, "required", json_object_new_array());
	for (const struct param *p = t->params; p->name; p++) {
		json_set(properties, p->name, param_schema(p));
		if (p->required)
			json_push(required, json_object_new_string(p->name));
	}
	return tool;
}

static bool is_within_reach(const struct authority *a, const char *name, const char *permission)
{
	return !authority_withholder(a, name) && !gate_denies_all(&a->gate, permission);
}

json_object *tools_offered(struct authority *a, bool has_skills)
{
	json_object *offered = json_object_new_array();
	for (const struct tool *const *t = tools; *t; t++)
		if (is_within_reach(a, (*t)->name, (*t)->permission) &&
		    (has_skills || !(*t)->needs_skills) && (!(*t)->available || (*t)->available(a)))
			json_push(offered, describe(*t));
	AUTO(json) json_object *known = mcp_tools_known(a);
	JSON_MEMBERS (name, tool, known) {
		if (!is_within_reach(a, name, name))
			continue;
		json_object *shown =
			json_strings("name", name, "description", json_str(tool, "description"));
		json_set(json_push(offered, shown), "parameters",
			 json_object_get(json_at(tool, "parameters")));
	}
	return offered;
}

static bool check_string(const struct param *p, json_object *value, struct err *e)
{
	const char *text = json_object_get_string(value);
	if (!json_object_is_type(value, json_type_string))
		return fail(e, ERR_INVALID, 0, "must be a string");
	if (!p->binary && strlen(text) != (size_t)json_object_get_string_len(value))
		return fail(e, ERR_INVALID, 0, "must not hold a NUL character");
	AUTO(strv) struct strv choices = { 0 };
	strv_extend(&choices, (char *const *)p->choices);
	if (!choices.count || strv_has(&choices, text))
		return true;
	AUTO(mem) char *list = strv_join(&choices, ", ");
	return fail(e, ERR_INVALID, 0, "must be one of %s", list);
}

static bool check_value(const struct param *p, json_object *value, struct err *e)
{
	json_type type = json_object_get_type(value);
	switch (p->type) {
	case PARAM_STRING:
		return check_string(p, value, e);
	case PARAM_INTEGER:
		return ((type == json_type_int || type == json_type_double) &&
			json_object_get_double(value) >= 0) ||
		       fail(e, ERR_INVALID, 0, "must be a number, 0 or more");
	case PARAM_BOOLEAN:
		return type == json_type_boolean ||
		       fail(e, ERR_INVALID, 0, "must be true or false");
	default:
		return true;
	}
}

bool tool_check_input(const struct tool *t, json_object *input, struct err *e)
{
	if (!json_object_is_type(input, json_type_object))
		return fail(e, ERR_INVALID, 0, "%s: the input must be an object", t->name);
	for (const struct param *p = t->params; p->name; p++) {
		json_object *value = json_at(input, p->name);
		if (!value && p->alias && json_at(input, p->alias))
			value = json_set(input, p->name, json_object_get(json_at(input, p->alias)));
		if (!value && p->required)
			return fail(e, ERR_INVALID, 0, "%s: the argument \"%s\" is required",
				    t->name, p->name);
		if (!value)
			json_object_object_del(input, p->name);
		else if (!check_value(p, value, e))
			return fail(e, e->kind, 0, "%s: the argument \"%s\" %s", t->name, p->name,
				    e->msg);
	}
	return true;
}
