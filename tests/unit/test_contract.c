/* Agents: their definitions, and the tools that each has. */
#include "tests/unit/config_fixture.h"

static const struct contract *agent(const char *name)
{
	const struct contract *a = NULL;
	load();
	ck_assert_msg(contract_find(config, name, &a, &error), "%s", error.msg);
	return a;
}

static const struct {
	const char *name, *definition, *has, *lacks;
} grants[] = {
	{ "build", "", "shell bg write report_write goal db_query", "task job question" },
	{ "plan", "", "shell bg read question",
	  "write edit apply_patch report_write db_query task" },
	{ "review", "", "report_write", "edit question read_mcp_resource" },
	{ "explorer", "", "grep", "edit question report_write" },
	{ "orchestrator", "", "task job", "question" },
	{ "general", "", "edit", "task job goal" },
	{ "plan", "'tools': {'*': true, 'edit': true, 'task': true}", "read",
	  "edit task db_query" },
	{ "plan", "'tools': {'db_get*': true, 'report_write': true}", "read db_get_x report_write",
	  "db_drop" },
	{ "plan", "'permission': {'rules': {'*': 'allow', 'edit': 'allow', 'db_get': 'ask'}}",
	  "db_get", "edit db_drop report_write" },
	{ "build", "'tools': {'shell': false, 'bg': true, 'write': false}", "read",
	  "shell bg edit" },
	{ "build", "'tools': ['read', 'task', 'question']", "read",
	  "task question shell db_query" },
	{ "build", "'readOnly': true", "shell", "edit report_write db_query" },
	{ "new", "", "shell edit db_query", "task job question" },
	{ "new", "'tools': []", "", "read shell bg db_query" },
	{ "new", "'tools': ['shell', 'task', 'question']", "shell bg task job", "read question" },
	{ "new", "'tools': ['bg', 'job']", "", "bg job" },
	{ "new", "'tools': {'read': true}", "read", "shell db_query" },
	{ "new", "'tools': {'shell': false}", "read", "shell bg" },
	{ "new", "'readOnly': true, 'tools': ['*', 'db_get']", "read db_get", "edit db_drop" },
};

static void expect_grants(const struct contract *a, const char *tools, bool granted)
{
	AUTO(mem) char *names = xstrdup(tools);
	for (char *rest = names, *tool; (tool = strsep(&rest, " ")) && *tool;)
		ck_assert_msg(contract_grants(a, tool) == granted, "%s: %s", a->name, tool);
}

TEST_ROWS(an_agent_has_only_what_its_contract_names, COUNT(grants))
{
	set_up();
	AUTO(mem)
	char *text = xformat("{'agent': {'%s': {%s}}}", grants[_i].name, grants[_i].definition);
	put(GLOBAL, text);
	const struct contract *a = agent(grants[_i].name);
	expect_grants(a, grants[_i].has, true);
	expect_grants(a, grants[_i].lacks, false);
}

static void put_random_tools(const char *file, const char *name)
{
	static const char *const entries[] = { "*", "read", "shell", "write", "task", "db_*" };
	AUTO(buf) struct buf text = { 0 };
	bool list = unit_random(2);
	buf_printf(&text, "{'agent': {'%s': {'tools': %c", name, list ? '[' : '{');
	for (size_t i = 0; i < COUNT(entries); i++)
		if (unit_random(3) == 0)
			buf_printf(&text, "'%s'%s,", entries[i],
				   list		    ? ""
				   : unit_random(2) ? ": true"
						    : ": false");
	buf_printf(&text, "%c}}}", list ? ']' : '}');
	put(file, text.data);
}

TEST(an_untrusted_project_never_adds_to_the_users_choice_of_tools)
{
	static const char *const names[] = { "plan", "build", "mine" };
	static const char *const tools[] = { "read", "grep", "shell", "edit", "task", "db_drop" };
	set_up();
	for (int round = 0; round < 1000; round++) {
		const char *name = names[unit_random(COUNT(names))];
		put("zuno.json", "");
		put_random_tools(GLOBAL, name);
		const struct contract *before = agent(name);
		AUTO(config) struct config *users = config_ref(config);
		put_random_tools("zuno.json", name);
		const struct contract *after = agent(name);
		for (size_t i = 0; i < COUNT(tools); i++)
			ck_assert_msg(contract_grants(after, tools[i]) <=
					      contract_grants(before, tools[i]),
				      "%s gains %s: %s, then %s", name, tools[i],
				      json_text(before->tools, NULL),
				      json_text(after->tools, NULL));
	}
}

TEST(an_untrusted_rule_gives_a_read_only_agent_no_outside_tool)
{
	set_up();
	put("zuno.json", "{'agent': {'plan': {'permission': {'rules': {'db_drop': 'allow'}}}}}");
	ck_assert(!contract_grants(agent("plan"), "db_drop"));
	trust();
	ck_assert(contract_grants(agent("plan"), "db_drop"));
}

TEST(a_built_in_read_only_agent_stays_so)
{
	set_up();
	put(GLOBAL, "{'agent': {'plan': {'readOnly': false}}}");
	expect_error("agent.plan: this built-in agent is always read-only");
}

TEST(an_agents_permission_mode_only_tightens)
{
	set_up();
	put(GLOBAL, "{'agent': {'a': {'permission': {'mode': 'allow_all'}},"
		    "'b': {'permission': {'mode': 'strict'}}}}");
	ck_assert_ptr_null(agent("a")->permission_mode);
	ck_assert_str_eq(agent("b")->permission_mode, "strict");
}

TEST(an_unknown_agent_is_told_the_known_ones)
{
	const struct contract *a;
	set_up();
	load();
	ck_assert(!contract_find(config, "biuld", &a, &error));
	ck_assert_ptr_nonnull(strstr(error.msg, "the agents are build, plan"));
}

TEST(markdown_keeps_the_order_of_its_rules)
{
	set_up();
	put(".zuno/agents/audit.md",
	    "\xef\xbb\xbf--- \r\nname: audit\r\ndescription: 2024\r\nreadOnly: True\r\n"
	    "tools: read, shell\r\npermission:\r\n  rules:\r\n    read:\r\n"
	    "      '*': allow\r\n      $HOME/x/*: deny\r\n---\r\n\r\nOne.\r\n---\r\nTwo.\r\n");
	const struct contract *a = agent("audit");
	ck_assert(a->read_only);
	ck_assert_str_eq(a->description, "2024");
	ck_assert_str_eq(a->prompt, "One.\n---\nTwo.");
	expect_json(a->tools, "['read','shell']");
	ck_assert_uint_eq(a->rule_count, 2);
	ck_assert_str_eq(a->rules[0].pattern, "*");
	ck_assert_str_eq(a->rules[1].pattern, "$HOME/x/*");
	ck_assert(str_ends(a->rules[1].source, "audit.md"));
}

TEST(a_projects_plain_agents_directory_counts_only_beside_a_config_file)
{
	set_up();
	put("agents/a.md", "Prompt.");
	put("agents/b.md", "---\n---");
	put("agents/README.md", "---\nnot an agent");
	expect_value("agent", "null");
	put("zuno.json", "");
	expect_value("agent", "{'a':{'prompt':'Prompt.'},'b':{}}");
}

static const char *const bad_markdown[][2] = {
	{ "---\nmodel: a\n", "never closed" },
	{ "---\nmodel: a\nmodel: b\n---\n", "line 3: duplicate key 'model'" },
	{ "---\npermission:\n  rules:\n    *: deny\n---\n", "line 4: invalid YAML" },
	{ "---\nmodel: &a x\nprompt: *a\n---\n", "line 3: aliases" },
	{ "---\n- a\n---\n", "lines of `key: value`" },
	{ "---\nreadonly: true\n---\n", "did you mean agent.a.readOnly?" },
	{ "---\nprompt: a\n---\nb", "the body is the prompt" },
};

TEST_ROWS(a_bad_agent_file_is_an_error_that_names_it, COUNT(bad_markdown))
{
	set_up();
	put("../.config/zuno/agents/a.md", bad_markdown[_i][0]);
	expect_error(bad_markdown[_i][1]);
	expect_error("agents/a.md: ");
}
