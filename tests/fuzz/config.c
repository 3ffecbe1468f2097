/* Configuration, from its text to the merged whole. An input is the user's file, an untrusted
 * project's file, and that project's agent in Markdown. */
#include "tests/fuzz/fuzz.h"

#include "daemon/authority/contract.h"
#include "daemon/authority/untrusted_rules.h"
#include "daemon/config/agents.h"
#include "daemon/config/layer.h"
#include "daemon/config/syntax.h"
#include "daemon/permission/rules.h"
#include "daemon/provider/provider.h"

enum { USER, PROJECT, AGENT, REFERENCED, FILES };

static const char *const names[FILES] = { ".config/zuno/zuno.json", "app/zuno.json",
					  "app/.zuno/agents/helper.md", "key" };
static char *paths[FILES];
static struct slice contents[FILES];
static struct invocation user;

/* So that a {file:} in an input reads nothing of the machine's. */
STAND_IN(bool, inputs_read, UNUSED struct inputs *in, const char *path, struct buf *out,
	 struct err *e)
{
	for (size_t i = 0; i < FILES; i++) {
		if (str_eq(path, paths[i]) && contents[i].size) {
			buf_add(out, contents[i].data, contents[i].size);
			return true;
		}
	}
	return fail(e, ERR_NOT_FOUND, ENOENT, "%s", path);
}

void fuzz_set_up(void)
{
	AUTO(mem) char *home = fuzz_path(".");
	for (size_t i = 0; i < FILES; i++) {
		fuzz_write(names[i], slice_of(""));
		paths[i] = fuzz_path(names[i]);
	}
	fuzz_write("app/.git/HEAD", slice_of(""));
	contents[REFERENCED] = slice_of("content\n");
	env_set(&user.env, "HOME", home);
	env_set(&user.env, "V", "allow");
	dirs_init(&user.dirs, &user.env);
	user.directory = fuzz_path("app");
}

/* What is read is plain JSON, which reads as itself. */
static void check_syntax(struct slice file, bool parse(const char *, json_object **, struct err *))
{
	AUTO(buf) struct buf text = { 0 };
	AUTO(json) json_object *value = NULL, *again = NULL;
	struct err e = { 0 };
	if (!syntax_text(file.data, file.size, &text, &e) || !parse(buf_str(&text), &value, &e)) {
		require_reason(&e);
		return;
	}
	const char *plain = json_text(value, NULL);
	json_object_put(require_json(slice_of(plain)));
	REQUIRE(jsonc_parse(plain, &again, &e), "%s: %s", e.msg, plain);
	REQUIRE(json_object_equal(value, again), "%s\n%s", plain, json_text(again, NULL));
}

/* All that is derived from a configuration must cope with any that is valid. */
static void use(struct config *c)
{
	untrusted_rules_warn(c, user.dirs.home);
	AUTO(json) json_object *described = config_describe(c);
	AUTO(model) struct model *model = NULL;
	struct err e = { 0 };
	size_t count;
	json_object_put(require_json(slice_of(json_text(described, NULL))));
	if (!model_resolve(c, &user, NULL, &model, &e))
		require_reason(&e);
	const struct contract *agents = contract_list(c, &count);
	for (size_t i = 0; i < count; i++)
		json_object_put(contract_json(&agents[i]));
	const struct ruleset *rules = ruleset_get(c, agents[count - 1].name, user.dirs.home);
	AUTO(strv) struct strv denied = { 0 };
	ruleset_denied_paths(rules, user.directory, &denied);
}

static void the_project_loosens_nothing(const struct config *alone, const struct config *both)
{
	for (const struct key *k = keys; k->name; k++) {
		if (k->project == PROJECT_ALWAYS || k->forms & KEY_OBJECT || strchr(k->name, '*'))
			continue;
		json_object *was = config_get(alone, k->name), *is = config_get(both, k->name);
		int64_t before = json_object_get_int64(was), after = json_object_get_int64(is);
		const bool no_looser[] = {
			[ORDER_NONE] = json_object_equal(was, is),
			[ORDER_CHOICES] =
				k->choices && key_choice(k, json_object_get_string(is)) <=
						      key_choice(k, json_object_get_string(was)),
			[ORDER_FALSE] = after <= before,
			[ORDER_TRUE] = after >= before,
			[ORDER_LIMIT] = !before || (after && after <= before),
			[ORDER_SUBSET] = json_count(was) || !json_count(is),
		};
		REQUIRE(no_looser[k->order], "%s is %s", k->name, json_text(is, NULL));
	}
}

static enum action action_for(struct config *c, const struct contract *agent, const char *key,
			      const char *resource)
{
	const struct ruleset *rules = ruleset_get(c, agent->name, user.dirs.home);
	struct gate trusted = { rules->trusted, .invocation = &user };
	struct gate g = { rules, .invocation = &user, .parent = trusted.rules ? &trusted : NULL };
	AUTO(verdict) struct verdict v = { 0 };
	gate_judge(&g, key, resource, NULL, false, &v);
	return v.action;
}

/* The text of a rule is the likeliest resource for another to lift it at. */
static void no_rule_is_lifted(struct config *alone, struct config *both, const struct contract *was,
			      const struct config_rule *rules, size_t count)
{
	const struct contract *is;
	struct err e;
	REQUIRE(contract_find(both, was->name, &is, &e), "%s", e.msg);
	for (const struct builtin_tool *t = builtin_tools; t->name; t++)
		REQUIRE(contract_grants(is, t->name) <= contract_grants(was, t->name), "%s",
			t->name);
	for (size_t i = 0; i < count; i++)
		REQUIRE(action_for(both, is, rules[i].permission, rules[i].pattern) >=
				action_for(alone, was, rules[i].permission, rules[i].pattern),
			"%s %s", rules[i].permission, rules[i].pattern);
}

static void no_agent_gains(struct config *alone, struct config *both)
{
	size_t count, shared_count;
	const struct contract *agents = contract_list(alone, &count);
	const struct contract *a = &agents[fuzz_random(count)];
	AUTO(mem) struct config_rule *shared = config_list_rules(alone, NULL, &shared_count);
	no_rule_is_lifted(alone, both, a, shared, shared_count);
	no_rule_is_lifted(alone, both, a, a->rules, a->rule_count);
}

static struct config *build(void)
{
	struct config *c = NULL;
	struct err e = { 0 };
	if (!config_build(&user, false, &c, &e))
		require_reason(&e);
	return c;
}

void fuzz_one(struct slice input)
{
	for (size_t i = USER; i <= AGENT; i++) {
		contents[i] = fuzz_part(&input);
		check_syntax(contents[i], i == AGENT ? markdown_parse : jsonc_parse);
	}
	AUTO(config) struct config *both = build();
	if (!both)
		return;
	use(both);
	contents[PROJECT] = contents[AGENT] = slice_of("");
	AUTO(config) struct config *alone = build();
	if (!alone)
		return;
	the_project_loosens_nothing(alone, both);
	no_agent_gains(alone, both);
}
