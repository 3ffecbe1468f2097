/* What a project's layers may do, before and after `zuno trust`. */
#include "tests/unit/config_fixture.h"

#include "daemon/config/keys.h"

#include <sys/stat.h>

/* A layer that gives k its loosest value, as text that the caller frees. */
static char *loosest(const struct key *k)
{
	const char *choice = "1";
	for (size_t i = 0; k->choices && k->choices[i]; i++)
		choice = k->choices[i];
	struct buf text = { 0 };
	AUTO(mem) char *name = xstrdup(k->name);
	size_t depth = 0;
	for (char *rest = name; rest; depth++) {
		const char *member = strsep(&rest, ".");
		buf_printf(&text, "{'%s': ", str_eq(member, "*") ? "x" : member);
	}
	if (k->forms & KEY_STRING)
		buf_printf(&text, "'%s'", choice);
	else if (k->forms & KEY_LIST)
		buf_add_str(&text, "['/x']");
	else if (k->forms & KEY_BOOLEAN)
		buf_add_str(&text, "true");
	else
		buf_add_str(&text, k->forms & KEY_JSON ? "{}" : "99999999999");
	while (depth--)
		buf_add_char(&text, '}');
	return buf_take(&text);
}

TEST(every_guarded_key_is_kept_from_an_untrusted_project)
{
	set_up();
	for (const struct key *k = keys; k->name; k++) {
		bool tightens = k->order == ORDER_TRUE ||
				(k->order == ORDER_FALSE &&
				 json_object_get_boolean(key_default(k->name))) ||
				(k->order == ORDER_LIMIT && str_eq(k->fallback, "0"));
		if (k->forms & KEY_OBJECT || k->project == PROJECT_ALWAYS || tightens)
			continue;
		AUTO(mem) char *text = loosest(k);
		AUTO(mem) char *key = xstrdup(k->name);
		for (char *at = key; (at = strchr(at, '*'));)
			*at = 'x';
		put("zuno.json", text);
		if (k->project == PROJECT_AFTER_TRUST) {
			load();
			ck_assert_msg(!config_source(config, key) && warns(key), "%s", key);
		} else {
			expect_error(k->project == PROJECT_NEVER ? "cannot set"
								 : "trust.project_host_commands");
			expect_error(key);
		}
	}
}

#define SANDBOX(members) "{'sandbox': {" members "}}"
#define AGENT(members) "{'agent': {'a': {" members "}}}"

static const struct {
	const char *global, *project, *key, *before, *after;
} changes[] = {
	{ SANDBOX("'mode': 'read-only'"), SANDBOX("'mode': 'workspace-write'"), "sandbox.mode",
	  "'read-only'", "'read-only'" },
	{ SANDBOX("'backend': 'native'"), SANDBOX("'backend': 'auto'"), "sandbox.backend", "'auto'",
	  "'auto'" },
	{ SANDBOX("'network': 'allow'"), SANDBOX("'network': 'deny'"), "sandbox.network", "'deny'",
	  "'deny'" },
	{ SANDBOX("'loopback': true"), SANDBOX("'loopback': false"), "sandbox.loopback", "false",
	  "false" },
	{ SANDBOX("'hiddenPaths': ['a']"), SANDBOX("'hiddenPaths': []"), "sandbox.hiddenPaths",
	  "['a']", "['a']" },
	{ SANDBOX("'allowedDomains': ['a']"), SANDBOX("'allowedDomains': ['a', 'b']"),
	  "sandbox.allowedDomains", "['a']", "['a','b']" },
	{ "", SANDBOX("'limits': {'processes': 9}"), "sandbox.limits.processes", "9", "9" },
	{ "", SANDBOX("'limits': {'processes': 0}"), "sandbox.limits.processes", "4096", "0" },
	{ "{'permission': {'mode': 'strict'}}", "{'permission': {'mode': 'standard'}}",
	  "permission.mode", "'strict'", "'standard'" },
	{ "{'permission': {'mode': 'allow_all'}}", "{'permission': {'mode': 'standard'}}",
	  "permission.mode", "'standard'", "'standard'" },
	{ "", "{'model': '{env:A}'}", "model", "null", "'read-only'" },
	{ "", SANDBOX("'mode': '{env:A}'"), "sandbox.mode", "'workspace-write'", "'read-only'" },
	{ "{'permission': {'mode': 'strict'}}", "{'permission': {'mode': '{env:B}'}}",
	  "permission.mode", "'strict'", "'allow_all'" },
	{ "", "{'mcp': {'a': {'url': 'u'}}}", "mcp", "null", "{'a':{'url':'u'}}" },
	{ "", "{'mcp': {'a': {'url': 'u', 'enabled': true}}}", "mcp", "null",
	  "{'a':{'url':'u','enabled':true}}" },
	{ "{'mcp': {'a': {'url': 'u'}}}", "{'mcp': {'a': {'enabled': false}}}", "mcp.a.enabled",
	  "false", "false" },
	{ AGENT("'readOnly': true"), AGENT("'readOnly': false"), "agent.a.readOnly", "true",
	  "false" },
	{ AGENT("'tools': ['read', 'grep']"), AGENT("'tools': ['read']"), "agent.a.tools",
	  "['read']", "['read']" },
	{ AGENT("'tools': {'read': true}"), AGENT("'tools': {'read': false}"), "agent.a.tools",
	  "{'*':false,'read':false}", "{'*':false,'read':false}" },
};

TEST_ROWS(a_project_tightens_at_once_and_loosens_only_as_its_class_allows, COUNT(changes))
{
	set_up();
	env_set(&user.env, "A", "read-only");
	env_set(&user.env, "B", "allow_all");
	put(GLOBAL, changes[_i].global);
	put("zuno.json", changes[_i].project);
	expect_value(changes[_i].key, changes[_i].before);
	ck_assert(warns("zuno trust") != str_eq(changes[_i].before, changes[_i].after));
	trust();
	expect_value(changes[_i].key, changes[_i].after);
}

TEST(trust_does_not_admit_a_forbidden_value_through_a_reference)
{
	set_up();
	env_set(&user.env, "A", "native");
	put("zuno.json", SANDBOX("'backend': '{env:A}'"));
	trust();
	expect_error("cannot set sandbox.backend to 'native'");
}

TEST(an_untrusted_reference_reads_nothing)
{
	set_up();
	put("zuno.json", "{'model': '{file:missing}{env:UNSET}'}");
	expect_value("model", "null");
	trust();
	expect_error("cannot open");
}

TEST(trust_is_bound_to_each_file_and_its_content)
{
	static const char loose[] = SANDBOX("'loopback': true");
	set_up();
	put("zuno.json", loose);
	trust();
	work_in("sub");
	put("sub/zuno.json", "{'permission': {'mode': 'allow_all'}}");
	expect_value("sandbox.loopback", "true");
	expect_value("permission.mode", "'standard'");
	put("zuno.json", SANDBOX("'loopback':  true"));
	expect_value("sandbox.loopback", "false");
	put("zuno.json", loose);
	expect_value("sandbox.loopback", "true");
	put("sub/zuno.json", "broken");
	AUTO(json) json_object *report = NULL;
	ck_assert(trust_revoke(&user, &report, &error));
	work_in(".");
	expect_value("sandbox.loopback", "false");
}

TEST(what_changed_after_it_was_shown_is_not_trusted)
{
	set_up();
	put("zuno.json", "{'permission': {'rules': {'read': {'a': 'allow', 'b': 'deny'}}}}");
	AUTO(json) json_object *shown = NULL;
	AUTO(json) json_object *granted = NULL;
	ck_assert(trust_show(&user, &shown, &error));
	ck_assert(!json_flag(shown, "trusted"));
	ck_assert_uint_eq(json_count(json_at(shown, "requests")), 1);
	put("zuno.json", SANDBOX("'loopback': true"));
	ck_assert(!trust_grant(&user, json_str(shown, "digest"), &granted, &error));
	ck_assert_int_eq(error.kind, ERR_CONFLICT);
	expect_value("sandbox.loopback", "false");
}

TEST(only_a_listed_checkout_names_host_commands)
{
	set_up();
	put("zuno.json", "{'mcp': {'a': {'type': 'local', 'command': ['x'], 'enabled': false}}}");
	expect_error("(mcp.a.command)");
	put(GLOBAL, "{'trust': {'project_host_commands': ['~/proj', '~/project/sub']}}");
	ck_assert(mkdir("../proj", 0700) == 0 && mkdir("sub", 0700) == 0);
	expect_error("(mcp.a.command)");
	put(GLOBAL, "{'trust': {'project_host_commands': ['~/project/']}}");
	expect_value("mcp.a.type", "'local'");
	env_set(&user.env, "ZUNO_CONFIG_CONTENT",
		"{\"trust\": {\"project_host_commands\": false}}");
	expect_error("(mcp.a.command)");
}

TEST(a_project_cannot_switch_on_or_unconfine_the_users_command)
{
	set_up();
	put(GLOBAL, "{'lsp': {'a': {'command': ['x'], 'disabled': true}},"
		    "'mcp': {'a': {'command': ['x'], 'sandbox': true}}}");
	put("zuno.json", "{'lsp': {'a': {'disabled': false}}, 'mcp': {'a': {'sandbox': false}}}");
	expect_error("(lsp.a.disabled, mcp.a.sandbox)");
}
