/* Layers, their syntax and merging, references, and the cache. */
#include "tests/unit/config_fixture.h"

#include "daemon/config/syntax.h"

static const char *const same_files[] = {
	"{'model':'a/b'}",
	"\xef\xbb\xbf{\r\n'model': 'a/b'\r\n}\r\n",
	"// a\r{'model': 'a/b'} // b",
	"/* ' { */ {/**/'model'/**/:/**/'a\\/b'/**/,/**/}/**/",
	"{'sandbox': {'hiddenPaths': ['//x', '/*',],}, 'mod\\u0065l': 'a/b',\n}",
};

TEST_ROWS(files_load_as_people_save_them, COUNT(same_files))
{
	set_up();
	put(GLOBAL, same_files[_i]);
	put("zuno.json", "");
	put("zuno.jsonc", "\xef\xbb\xbf // nothing yet\n");
	expect_value("model", "'a/b'");
}

static const char *const bad_files[][2] = {
	{ "{\n'model': 'a'\n'shell': 'b'}", "zuno.json: line 3: expected `,` or `}`" },
	{ "{'model': 'a',\r\n'mod\\u0065l': 'b'}", "line 2: duplicate key 'model'" },
	{ "{} {}", "nothing after" },
	{ "[]", "expected an object" },
	{ "{,}", "a key in double quotes" },
	{ "{'model': a}", "expected a value" },
	{ "{'shellTimeout': 1-2}", "expected a value" },
	{ "{'model': 'a", "closing quote" },
	{ "{'model': 'C:\\x'}", "valid escape" },
	{ "{'model\\u0000x': 'a'}", "without \\u0000" },
	{ "{\n/* open", "line 2: expected a key in double quotes, or `}`, but this comment" },
	{ "{\n'model': '\xe9'}", "line 2: this is not UTF-8" },
	{ "{\u00a0'model': 'a'}", "but found a no-break space" },
	{ "{'a':[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[", "nested deeper than 32" },
	{ "{'sandbox': {'netwrok': 'deny'}}", "sandbox.netwrok; did you mean sandbox.network?" },
	{ "{'compaction': {'zzzzzz': 1}}", "the keys there are auto" },
	{ "{'sandbox': null}", "sandbox must be an object" },
	{ "{'sandbox': {'mode': 'rw'}}", "`read-only`, `workspace-write` or `danger-full-access`" },
	{ "{'sandbox': {'hiddenPaths': [1]}}", "must be a list of strings" },
	{ "{'sandbox': {'writableRoots': ['']}}", "has an empty item" },
	{ "{'sandbox': {'hiddenPaths': ['**/*.pem']}}", "does not search a tree" },
	{ "{'sandbox': {'allowedDomains': ['https://example.org']}}", "cannot match" },
	{ "{'sandbox': {'allowedDomains': ['*']}}", "cannot match" },
	{ "{'sandbox': {'hiddenPaths': ['secrets\u200b']}}", "invisible character U+200B" },
	{ "{'permission': {'rules': {'shell': {'git\u00a0push*': 'deny'}}}}", "character U+00A0" },
	{ "{'shellTimeout': 0}", "a whole number from 1" },
	{ "{'shellTimeout': 1.5}", "a whole number" },
	{ "{'shellTimeout': 1e999}", "a whole number" },
	{ "{'sandbox': {'mode': 'danger-full-access', 'network': 'deny'}}", "cannot enforce" },
	{ "{'trust': {'project_host_commands': ['.']}}", "must start with" },
	{ "{'sandbox': {'writableRoots': ['{env:NONE}/x']}}", "NONE, which is not set" },
	{ "{'model': '{file:none}'}", "model: {file:none}: cannot open" },
	{ "{'permission': {'rules': {'read': {'{env:HOME}/x': 'deny'}}}}", "in values only" },
	{ "{'mcp': {'a': {'type': 'remote', 'command': ['x']}}}", "mcp.a: needs either" },
	{ "{'lsp': {'a': {'command': []}}}", "lsp.a: needs a `command`" },
	{ "{'provider': {'a': {'transport': 'anthropic', 'surface': 'chat'}}}", "has no surface" },
	{ "{'provider': {'a': {'options': {'baseURL': 'x', 'reasoningReplay': 'encrypted'}}}}",
	  "provider.a: options.reasoningReplay" },
	{ "{'permission': {'rules': {'apply_patch': 'deny'}}}", "under permission.rules.edit" },
	{ "{'permission': {'rules': {'read_mcp_resource': {}}}}", "under permission.rules.read" },
	{ "{'agent': {'a': {'permission': {'rules': {'write': 'ask'}}}}}",
	  "under agent.a.permission.rules.edit" },
	{ "{'tools': {'edit': false, 'write': true}}",
	  "tools 'edit' is false and tools 'write' is true, but both are governed by permission "
	  "'edit'; one rule cannot be both, so set them alike or write the rule under "
	  "permission.rules.edit" },
};

TEST_ROWS(an_error_names_the_file_and_the_cause, COUNT(bad_files))
{
	set_up();
	put(GLOBAL, bad_files[_i][0]);
	expect_error(bad_files[_i][1]);
	expect_error("/.config/zuno/zuno.json");
}

TEST(a_gateway_entry_with_every_option_loads)
{
	set_up();
	put(GLOBAL, "{'provider': {'openai': {'options': {'reasoningReplay': 'encrypted'}}, 'g': {"
		    "'transport': 'openai', 'surface': 'responses',"
		    "'retry': {'max_attempts': 3, 'recovery_window_ms': 660000},"
		    "'options': {'baseURL': 'x', 'maxTokens': null, 'timeout': false,"
		    "'headerTimeout': 1, 'chunkTimeout': 1, 'reasoningReplay': 'encrypted',"
		    "'reasoningReplayMaxAge': 1, 'responsesTextBlocks': 'single'},"
		    "'models': {'m': {'cost': {'input': 0.1}}}}}}");
	expect_value("provider.g.models.m.cost.input", "0.1");
	AUTO(json) json_object *report = config_describe(config);
	ck_assert(json_str(json_at(report, "sources"), "provider.g.options.maxTokens"));
}

static void expect_mode(const char *mode, const char *source)
{
	load();
	ck_assert_str_eq(config_str(config, "sandbox.mode"), mode);
	ck_assert(str_ends(config_source(config, "sandbox.mode") ?: "default", source));
}

TEST(each_layer_outranks_the_one_before)
{
	static const char tight[] = "{'sandbox': {'mode': 'read-only'}}";
	static const char *const files[] = { "zuno.json", "zuno.jsonc", ".zuno/zuno.json",
					     "sub/zuno.json", "sub/.zuno/zuno.jsonc" };
	set_up();
	work_in("sub");
	put("../zuno.json", tight);
	expect_mode("workspace-write", "default");
	put(GLOBAL, tight);
	expect_mode("read-only", "zuno/zuno.json");
	put("../named.json", "{'sandbox': {'mode': 'danger-full-access'}}");
	env_set(&user.env, "ZUNO_CONFIG", "~/named.json");
	expect_mode("danger-full-access", "named.json");
	for (size_t i = 0; i < COUNT(files); i++) {
		put(files[i], tight);
		expect_mode("read-only", files[i]);
	}
	env_set(&user.env, "ZUNO_CONFIG_CONTENT", "{\"sandbox\": {\"mode\": \"workspace-write\"}}");
	expect_mode("workspace-write", "ZUNO_CONFIG_CONTENT");
	env_set(&user.env, "ZUNO_SANDBOX_MODE", "read-only");
	expect_mode("read-only", "ZUNO_SANDBOX_MODE");
	user.sandbox_mode = "danger-full-access";
	expect_mode("danger-full-access", "--sandbox");
}

TEST(a_bad_flag_or_variable_is_named)
{
	set_up();
	user.sandbox_backend = "nativ";
	expect_error("--sandbox-backend must be `auto` or `native`, not 'nativ'");
	env_set(&user.env, "ZUNO_SANDBOX_MODE", "x");
	expect_error("ZUNO_SANDBOX_MODE must be");
	env_set(&user.env, "ZUNO_CONFIG", "none.json");
	expect_error("ZUNO_CONFIG names");
}

TEST(protected_paths_add_up_and_other_lists_are_replaced)
{
	set_up();
	put(GLOBAL, "{'sandbox': {'protectedPaths': ['~/a'], 'allowedDomains': ['x', 'y']}}");
	put("zuno.json", "{'sandbox': {'protectedPaths': ['b/'], 'allowedDomains': ['y']}}");
	expect_value("sandbox.allowedDomains", "['y']");
	AUTO(strv) struct strv paths = { 0 };
	config_paths(config, "sandbox.protectedPaths", &paths);
	ck_assert_uint_eq(paths.count, 2);
	ck_assert_str_eq(path_within(paths.items[0], user.dirs.home), "a");
	ck_assert_str_eq(path_within(paths.items[1], user.directory), "b");
}

#define RULES(members) "'permission': {'rules': {" members "}}"

static const char *const rule_merges[][3] = {
	{ RULES("'shell': {'*': 'ask', 'b': 'deny'}, 'read': 'ask'"),
	  RULES("'edit': 'ask', 'shell': {'a': 'allow', '*': 'deny'}"),
	  "shell * deny, shell b deny, shell a allow, read * ask, edit * ask, " },
	{ RULES("'shell': 'ask'"), RULES("'shell': {'a.b': 'allow'}"),
	  "shell * ask, shell a.b allow, " },
	{ RULES("'shell': {'a': 'allow'}"), RULES("'shell': 'deny'"), "shell * deny, " },
	{ "'tools': {'write': true}", "'tools': {'edit': false}", "edit * deny, " },
	{ RULES("'edit': 'allow'"), "'tools': {'write': false, 'edit': false}", "edit * deny, " },
	{ "", "'tools': {'shell': false}," RULES("'*': 'allow'"), "* * allow, shell * deny, " },
	{ "", "'tools': {'*': false}," RULES("'read': 'allow'"), "* * deny, read * allow, " },
	{ "", "'tools': {'shell': false}," RULES("'shell': {'ls': 'allow'}"),
	  "shell * deny, shell ls allow, " },
};

TEST_ROWS(rules_merge_in_the_written_order, COUNT(rule_merges))
{
	set_up();
	AUTO(mem) char *global = xformat("{%s}", rule_merges[_i][0]);
	AUTO(mem) char *project = xformat("{%s}", rule_merges[_i][1]);
	put(GLOBAL, global);
	put("zuno.json", project);
	load();
	AUTO(buf) struct buf all = { 0 };
	size_t count;
	AUTO(mem) struct config_rule *rules = config_list_rules(config, NULL, &count);
	for (const struct config_rule *r = rules; r < rules + count; r++) {
		buf_printf(&all, "%s %s %s, ", r->permission, r->pattern, r->action);
		ck_assert_int_eq(r->standing,
				 strstr(r->source, "/project/") ? RULE_UNTRUSTED : RULE_TRUSTED);
	}
	ck_assert_str_eq(buf_str(&all), rule_merges[_i][2]);
}

static const char *const misnamed[][2] = {
	{ "{" RULES("'bash': {'rm *': 'deny'}") "}", "shell" },
	{ "{'tools': {'WebFetch': false}}", "webfetch" },
	{ "{'agent': {'build': {'tools': {'bash': false}}}}", "shell" },
	{ "{'agent': {'a': {'tools': ['Read', 'grep']}}}", "read" },
	{ "{'agent': {'a': {" RULES("'Edit': 'deny', 'db_query': 'ask'") "}}}", "edit" },
};

TEST_ROWS(another_programs_name_for_a_tool_loads_with_a_warning, COUNT(misnamed))
{
	set_up();
	put(GLOBAL, misnamed[_i][0]);
	load();
	AUTO(mem) char *remedy = xformat("write \"%s\"", misnamed[_i][1]);
	ck_assert(warns(remedy));
	ck_assert_uint_eq(config_warnings(config)->count, 1);
}

TEST(a_reference_yields_text_that_is_not_read_again)
{
	set_up();
	env_set(&user.env, "A", "\", {file:key}");
	put("../.config/zuno/key", "\xef\xbb\xbfk\r\n");
	put(GLOBAL, "{'model': '<{env:A}|{file:key}|{env:'}");
	expect_value("model", "'<\\', {file:key}|k|{env:'");
}

TEST(an_unused_provider_without_its_key_only_warns)
{
	set_up();
	put(GLOBAL,
	    "{'model': '{env:HOME}', 'provider': {'a': {'options': {'apiKey': '{env:K}'}}}}");
	load();
	ck_assert(warns("provider.a.options.apiKey uses the variable K"));
	ck_assert(strv_has(config_variables(config), "K"));
	ck_assert(!strv_has(config_variables(config), "HOME"));
}

TEST(the_description_shows_no_secret)
{
	set_up();
	env_set(&user.env, "K", "hush");
	put(GLOBAL, "{'provider': {'a': {'options': {'apiKey': 'hush', 'body': {'x': ['{env:K}']},"
		    "'baseURL': 'http://me:hush@host/v1?key=hush',"
		    "'headers': {'A': '{env:K}', 'B': 'hush {env:K}'}}}},"
		    "'mcp': {'m': {'command': ['m', '{env:K}'], 'environment': {'X': 'hush'}}}}");
	load();
	AUTO(json) json_object *report = config_describe(config);
	const char *text = json_text(report, NULL);
	ck_assert_ptr_null(strstr(text, "hush"));
	ck_assert_ptr_nonnull(strstr(text, "\"A\":\"{env:K}\""));
	ck_assert_ptr_nonnull(strstr(text, "@host/v1?"));
}

TEST(only_what_was_read_decides_whether_a_config_is_reused)
{
	set_up();
	env_set(&user.env, "A", "1");
	put(GLOBAL, "{'model': '{env:A}'}");
	load();
	AUTO(config) struct config *first = config_ref(config);
	env_set(&user.env, "A", "2");
	expect_value("model", "'2'");
	env_set(&user.env, "A", "1");
	env_set(&user.env, "UNREAD", "x");
	put("other", "");
	load();
	ck_assert_ptr_eq(config, first);
}

TEST(a_change_of_the_same_size_is_seen_at_once)
{
	set_up();
	for (int i = 100; i < 300; i++) {
		AUTO(mem) char *text = xformat("{'shellTimeout': %d}", i);
		put("zuno.json", text);
		load();
		ck_assert_int_eq(config_int(config, "shellTimeout"), i);
	}
}

TEST(the_cache_forgets_the_oldest)
{
	set_up();
	load();
	AUTO(config) struct config *first = config_ref(config);
	for (int i = 0; i < 40; i++) {
		AUTO(mem) char *name = xformat("%d", i);
		work_in(name);
		load();
	}
	work_in(".");
	load();
	ck_assert_ptr_ne(config, first);
}

static json_object *random_value(int depth)
{
	static const char *const texts[] = { "", "//", "/*", "*/", "\"", "\\", "\n", "é", ",}" };
	switch (unit_random(depth ? 6 : 4)) {
	case 0:
		return json_object_new_string(texts[unit_random(COUNT(texts))]);
	case 1:
		return json_object_new_int((int)unit_random(200) - 100);
	case 2:
		return json_object_new_boolean((int)unit_random(2));
	case 3:
		return NULL;
	}
	bool list = unit_random(2);
	json_object *value = list ? json_object_new_array() : json_object_new_object();
	for (size_t n = unit_random(5); n--;)
		if (list)
			json_push(value, random_value(depth - 1));
		else
			json_set(value, texts[unit_random(COUNT(texts))], random_value(depth - 1));
	return value;
}

TEST(any_json_reads_back_in_order_and_no_part_of_it_does)
{
	for (int round = 0; round < 500; round++) {
		AUTO(json) json_object *value = json_object_new_object();
		AUTO(json) json_object *parsed = NULL;
		json_set(value, "a", random_value(4));
		AUTO(mem) char *text = xstrdup(json_object_to_json_string_ext(value, round % 4));
		ck_assert_msg(jsonc_parse(text, &parsed, &error), "%s: %s", text, error.msg);
		ck_assert_str_eq(json_text(parsed, NULL), json_text(value, NULL));
		text[1 + unit_random(strlen(text) - 1)] = 0;
		ck_assert_msg(!jsonc_parse(text, &parsed, &error), "%s", text);
	}
}
