/* An untrusted project only tightens: through real files, and the whole gate. */
#include "tests/unit/config_fixture.h"

#include "daemon/base/host.h"
#include "daemon/call/permission_report.h"

#include <uv.h>

#define RULES(members) "{'permission': {'rules': {" members "}}}"
#define AGENT(name, members) "{'agent': {'" name "': {" members "}}}"
#define OWN(members) "'permission': {'rules': {" members "}}"
#define PICK(array) ((array)[unit_random(COUNT(array))])

static void keep(void *out, struct authority *take_a, const struct err *e)
{
	ck_assert_msg(take_a, "%s", e->msg);
	*(struct authority **)out = take_a;
}

static struct authority *authority_of(const char *agent, const char *inline_layer)
{
	AUTO(mem) char *content = quoted(inline_layer ?: "{}");
	AUTO(invocation) struct invocation *i = NULL;
	if (!host.dirs.home) {
		env_set(&host.env, "HOME", user.dirs.home);
		env_set(&host.env, "ZUNO_SANDBOX_BACKEND", "native");
		dirs_init(&host.dirs, &host.env);
	}
	env_set(&host.env, "ZUNO_CONFIG_CONTENT", content);
	ck_assert(invocation_new(user.directory, NULL, &i, &error));
	struct authority *a = NULL;
	authority_load(&(struct authority_request){ i, .agent = agent }, keep, &a);
	ck_assert_ptr_null(a);
	uv_run(uv_default_loop(), UV_RUN_DEFAULT);
	drop_config(&config);
	config = config_ref(a->config);
	return a;
}

static enum action action_for(const struct authority *a, const char *permission,
			      const char *resource)
{
	struct permission_query q = { .permission = permission, .resource = resource };
	AUTO(json) json_object *report = permission_report(a, &q);
	const char *name = json_str(json_at(report, "decision"), "effectiveAction");
	return str_eq(name, "allow") ? ACTION_ALLOW
	       : str_eq(name, "ask") ? ACTION_ASK
				     : ACTION_DENY;
}

static const struct {
	const char *global, *project, *permission, *resource, *before, *after;
	const char *agent, *inline_layer;
} cases[] = {
#define CASE(g, p, key, what, then, ...)                                                           \
	{                                                                                          \
		g, p, key, what, then, .after = __VA_ARGS__                                        \
	}
#define TOUCH RULES("'shell': {'touch *': 'deny'}")
	CASE(TOUCH, RULES("'shell': 'allow'"), "shell", "touch a", "deny", "allow"),
	CASE(TOUCH, RULES("'shell': 'ask'"), "shell", "touch a", "deny", "ask"),
	CASE(TOUCH, RULES("'shell': {'touch *': 'allow'}"), "shell", "touch a", "deny", "allow"),
	CASE(TOUCH, RULES("'shell': {'* a': 'allow'}"), "shell", "touch a", "deny", "allow"),
	CASE(TOUCH, RULES("'sh*': 'allow'"), "shell", "touch a", "deny", "allow"),
	CASE(TOUCH, "{'tools': {'shell': true}}", "shell", "touch a", "deny", "allow"),
	CASE(TOUCH, AGENT("build", OWN("'shell': 'allow'")), "shell", "touch a", "deny", "allow"),
	CASE(TOUCH, AGENT("new", OWN("'*': 'allow'")), "shell", "touch a", "deny", "allow", "new"),
	CASE("{'tools': {'write': false}}", "{'tools': {'edit': true}}", "edit", "a", "deny",
	     "allow"),
	CASE(AGENT("build", OWN("'edit': 'ask'")), AGENT("build", OWN("'edit': 'allow'")), "edit",
	     "a", "ask", "allow"),
	CASE(RULES("'read': {'*.key': 'deny'}"), RULES("'read': {'keys/*': 'allow'}"), "read",
	     "keys/a.key", "deny", "allow"),
	CASE("", RULES("'shell': {'touch *': 'allow', '*': 'allow'}"), "shell", "touch a", "deny",
	     "allow", NULL, RULES("'shell': {'*': 'allow', 'touch *': 'deny'}")),
	CASE("", RULES("'read': {'*.env': 'allow'}"), "read", ".env", "ask", "allow"),
	CASE("", RULES("'*': 'allow'"), "external_directory", "/srv/*", "ask", "allow"),
	CASE("", AGENT("explorer", "'tools': {'report_write': true}"), "report_write", "a", "deny",
	     "allow", "explorer"),
	CASE(AGENT("a", "'tools': ['read']"), AGENT("a", "'tools': ['shell']"), "shell", "ls",
	     "deny", "allow", "a"),
	CASE(AGENT("a", "'tools': {'db_*': false}"), AGENT("a", "'tools': {'*': true}"), "db_drop",
	     "db_drop", "deny", "allow", "a"),
	CASE("", AGENT("plan", "'tools': {'db_drop': true}"), "db_drop", "db_drop", "deny", "allow",
	     "plan"),

	/* What only tightens, or makes an exception to the project's own rule, needs no trust. */
	CASE(TOUCH, RULES("'shell': {'rm *': 'deny'}"), "shell", "rm a", "deny", "deny"),
	CASE(TOUCH, RULES("'shell': {'git *': 'ask', 'git log*': 'allow'}"), "shell", "git log",
	     "allow", "allow"),
	CASE("", RULES("'shell': {'*': 'deny', 'ls *': 'allow'}"), "shell", "ls", "allow", "allow"),
	CASE("", RULES("'edit': 'ask', 'read': {'*': 'ask', 'src/*': 'allow'}"), "edit", "a", "ask",
	     "ask"),
	CASE(RULES("'shell': {'*': 'ask', 'git *': 'allow'}"),
	     RULES("'shell': {'git log*': 'allow'}"), "shell", "git log", "allow", "allow"),
	CASE("", AGENT("new", "'tools': ['task']"), "task", "general", "allow", "allow", "new"),
};

TEST_ROWS(what_would_loosen_waits_for_trust_and_is_told_of, COUNT(cases))
{
	set_up();
	put(GLOBAL, cases[_i].global);
	put("zuno.json", cases[_i].project);
	for (int trusted = 0; trusted < 2; trusted++) {
		AUTO(authority)
		struct authority *a = authority_of(cases[_i].agent, cases[_i].inline_layer);
		ck_assert_str_eq(
			action_name(action_for(a, cases[_i].permission, cases[_i].resource)),
			trusted ? cases[_i].after : cases[_i].before);
		ck_assert(warns("zuno trust") ==
			  (!trusted && !str_eq(cases[_i].before, cases[_i].after)));
		trust();
	}
}

TEST(a_trusted_file_of_the_project_holds_against_an_untrusted_one)
{
	set_up();
	put("zuno.json", RULES("'shell': {'touch *': 'deny'}, 'webfetch': 'allow'"));
	trust();
	put("sub/zuno.json", RULES("'shell': 'allow'"));
	work_in("sub");
	AUTO(authority) struct authority *a = authority_of(NULL, NULL);
	ck_assert(action_for(a, "shell", "touch a") == ACTION_DENY);
	ck_assert(action_for(a, "webfetch", "example.invalid") == ACTION_ALLOW);
	ck_assert(warns("sub/zuno.json: left out"));
}

TEST(an_agent_that_takes_no_tasks_takes_none_for_a_project)
{
	set_up();
	put(GLOBAL, AGENT("mine", "'mode': 'primary'"));
	put(".zuno/agents/mine.md", "---\nmode: all\n---\n");
	AUTO(authority) struct authority *a = authority_of("mine", NULL);
	ck_assert(!a->contract->delegate && warns("agent.mine.mode"));
}

static void add_rules(struct buf *out)
{
	static const char *const permissions[] = {
		"shell", "read", "edit", "*", "sh*", "db_*", "external_directory", "report_write"
	};
	static const char *const patterns[] = {
		"*",	  "touch *", "touch a", "* a",	  "keys",
		"keys/*", "*/a",     "*.env",	"/etc/*", "db_drop"
	};
	static const char *const actions[] = { "allow", "ask", "deny" };
	static const char *const modes[] = { "strict", "standard", "allow_all" };
	buf_add_str(out, "'permission': {");
	if (!unit_random(5))
		buf_printf(out, "'mode': '%s',", PICK(modes));
	buf_add_str(out, "'rules': {");
	for (size_t i = 0, first = unit_random(99); i < COUNT(permissions); i++) {
		if (unit_random(4))
			continue;
		buf_printf(out, "'%s': ", permissions[(first + i) % COUNT(permissions)]);
		if (!unit_random(3)) {
			buf_printf(out, "'%s',", PICK(actions));
			continue;
		}
		buf_add_char(out, '{');
		for (size_t j = 0, start = unit_random(99); j < COUNT(patterns); j++)
			if (!unit_random(4))
				buf_printf(out, "'%s': '%s',",
					   patterns[(start + j) % COUNT(patterns)], PICK(actions));
		buf_add_str(out, "},");
	}
	buf_add_str(out, "}},");
}

static void add_tools(struct buf *out, bool list)
{
	static const char *const tools[] = {
		"*", "shell", "read", "write", "db_*", "report_write"
	};
	buf_printf(out, "'tools': %c", list ? '[' : '{');
	for (size_t i = 0; i < COUNT(tools); i++)
		if (!unit_random(list ? 2 : 5))
			buf_printf(out, "'%s'%s,", tools[i],
				   list		    ? ""
				   : unit_random(2) ? ": true"
						    : ": false");
	buf_printf(out, "%c,", list ? ']' : '}');
}

/* The caller frees the result. */
static char *random_layer(const char *agent)
{
	struct buf text = { 0 };
	buf_add_char(&text, '{');
	if (unit_random(4))
		add_rules(&text);
	if (!unit_random(4))
		add_tools(&text, false);
	buf_printf(&text, "'agent': {'%s': {", agent);
	if (!unit_random(3))
		add_rules(&text);
	if (!unit_random(3))
		add_tools(&text, unit_random(2));
	buf_add_str(&text, "}}}");
	return buf_take(&text);
}

TEST(no_project_loosens_any_verdict)
{
	static const char *const agents[] = { "build", "explorer", "mine" };
	static const char *const calls[][2] = {
		{ "shell", "touch a" },	     { "shell", "touch b" },
		{ "shell", "cat keys/a" },   { "shell", "$x a" },
		{ "shell", "cat /etc/a" },   { "shell", "echo > keys/a" },
		{ "read", "keys/a" },	     { "read", ".env" },
		{ "read", "/etc/a" },	     { "edit", "keys/a" },
		{ "list", "keys" },	     { "db_drop", "db_drop" },
		{ "report_write", "a.env" }, { "bg", "list" },
	};
	set_up();
	work_in("sub");
	for (int round = 0; round < 300; round++) {
		const char *agent = PICK(agents);
		AUTO(mem) char *global = random_layer(agent), *outer = random_layer(agent);
		AUTO(mem) char *above = unit_random(3) ? NULL : random_layer(agent);
		AUTO(mem) char *inner = unit_random(3) ? NULL : random_layer(agent);
		put(GLOBAL, global);
		put("zuno.json", "");
		put("sub/.zuno/zuno.json", "");
		AUTO(authority) struct authority *alone = authority_of(agent, above);
		put("zuno.json", outer);
		put("sub/.zuno/zuno.json", inner ?: "");
		AUTO(authority) struct authority *both = authority_of(agent, above);
		for (size_t i = 0; i < COUNT(calls); i++)
			ck_assert_msg(action_for(both, calls[i][0], calls[i][1]) >=
					      action_for(alone, calls[i][0], calls[i][1]),
				      "%s %s\n%s\n%s\n%s\n%s", calls[i][0], calls[i][1], global,
				      outer, inner ?: "", above ?: "");
		STRV_EACH (hidden, &alone->policy.confinement.hidden)
			ck_assert_msg(strv_has(&both->policy.confinement.hidden, hidden), "%s",
				      hidden);
	}
}

TEST(a_project_with_a_flood_of_rules_gets_a_short_warning)
{
	AUTO(buf) struct buf text = { 0 };
	set_up();
	put(GLOBAL, RULES("'shell': 'ask'"));
	buf_add_str(&text, "{'permission': {'rules': {'shell': {");
	for (int i = 0; i < 20000; i++)
		buf_printf(&text, "'tool%d *': 'allow',", i);
	buf_add_str(&text, "}}}}");
	put("zuno.json", text.data);
	AUTO(authority) struct authority *a = authority_of(NULL, NULL);
	ck_assert(action_for(a, "shell", "tool19999") == ACTION_ASK && warns("zuno trust"));
	STRV_EACH (warning, config_warnings(config))
		ck_assert_uint_lt(strlen(warning), 2000);
}
