/* Patterns, the order of rules, and the spellings of paths. */
#include "tests/unit/gate_fixture.h"

#include <fnmatch.h>

static void fill(char *text, size_t most, const char *alphabet)
{
	size_t size = unit_random(most);
	for (size_t i = 0; i < size; i++)
		text[i] = alphabet[unit_random(strlen(alphabet))];
	text[size] = 0;
}

TEST(patterns_match_as_fnmatch_does)
{
	for (int round = 0; round < 50000; round++) {
		char pattern[8], text[10];
		fill(pattern, sizeof(pattern), round % 2 ? "ab/**" : "ab/*?");
		fill(text, sizeof(text), "ab/");
		if (pattern_match_str(pattern, text) != (fnmatch(pattern, text, 0) == 0))
			ck_abort_msg("%s on %s", pattern, text);
		struct pattern p = pattern_of(pattern, strlen(pattern));
		if (pattern_needs(&p) & ~pattern_sketch(text, strlen(text)) &&
		    pattern_match_str(pattern, text))
			ck_abort_msg("the sketch of %s lacks what %s needs", text, pattern);
	}
	ck_assert(pattern_match_str("caf?", "café") && !pattern_match_str("caf??", "café"));
}

TEST(a_text_that_matches_could_still_match_with_holes_in_it)
{
	for (int round = 0; round < 50000; round++) {
		char pattern[6], text[8];
		fill(pattern, sizeof(pattern), "aab*?");
		fill(text, sizeof(text), "ab");
		if (!pattern_match_str(pattern, text))
			continue;
		for (char *c = text; *c; c++)
			*c = unit_random(3) ? *c : *HOLE;
		struct pattern p = pattern_of(pattern, strlen(pattern));
		if (!pattern_could_match(&p, text, strlen(text)))
			ck_abort_msg("%s on %s", pattern, text);
	}
}

TEST_ROWS(patterns_that_make_others_backtrack_end, 2)
{
	AUTO(buf) struct buf pattern = { 0 };
	for (int i = 0; i < 50; i++)
		buf_add_str(&pattern, _i ? "*a?" : "*aa");
	buf_add_str(&pattern, "*b*");
	AUTO(mem) char *text = memset(xalloc(1000001), 'a', 1000000);
	ck_assert(!pattern_match_str(pattern.data, text));
	text[999999] = 'b';
	ck_assert(pattern_match_str(pattern.data, text));
}

#define ASK_BUT(pattern) "{'read': {'*': 'ask', '" pattern "': 'allow'}}"
#define DENY(pattern) "{'read': {'" pattern "': 'deny'}}"

/* The workspace is ~/src/app. A path that starts with `~` is passed as an absolute one. */
static const struct {
	const char *rules, *permission, *path, *resolved, *expected;
} paths[] = {
	{ "{}", "read", "src/main.c", NULL, "allow" },
	{ "{}", "read", ".env", NULL, "ask" },
	{ "{}", "read", "~/src/app/web/.env.local", NULL, "ask" },
	{ "{}", "read", ".env.example", NULL, "allow" },
	{ "{}", "read", ".env/bin/activate", NULL, "allow" },
	{ "{}", "read", ".npmrc", NULL, "ask" },
	{ "{}", "read", "~/notes", NULL, "ask" },
	{ "{}", "read", "/etc/hosts", NULL, "ask" },
	{ "{}", "read", "~/.ssh/id", NULL, "deny" },
	{ "{}", "list", "~/.ssh", NULL, "deny" },
	{ "{}", "edit", "../../.aws/config", NULL, "deny" },
	{ "{}", "read", "link", "~/.netrc", "deny" },
	{ "{'external_directory': {'~/docs/*': 'allow'}}", "read", "~/docs/a/b", NULL, "allow" },
	{ "{'external_directory': {'$HOME/docs/*': 'deny'}}", "read", "~/docs/b", NULL, "deny" },
	{ ASK_BUT("src/main.rs"), "read", "./src/main.rs", NULL, "allow" },
	{ ASK_BUT("src/main.rs"), "read", "src//main.rs", NULL, "allow" },
	{ ASK_BUT("src/main.rs"), "read", "src\\main.rs", NULL, "allow" },
	{ ASK_BUT("src/main.rs"), "read", "~/src/app/src/main.rs", NULL, "ask" },
	{ ASK_BUT("src/main.rs"), "read", "x/../src/main.rs", NULL, "ask" },
	{ ASK_BUT("src/*"), "read", "src/../key", NULL, "ask" },
	{ ASK_BUT("src/*"), "read", "src/link", "key", "ask" },
	{ ASK_BUT("~/src/app/src/*"), "read", "~/src/app/src/a", NULL, "allow" },
	{ ASK_BUT("~/src/app/src/*"), "read", "src/a", NULL, "ask" },
	{ ASK_BUT("*/lib/*"), "read", "~/src/app/lib/a", NULL, "allow" },
	{ DENY("src/main.rs"), "read", "~/src/app/src/main.rs", NULL, "deny" },
	{ DENY("src/main.rs"), "read", "x/../src\\main.rs", NULL, "deny" },
	{ DENY("src/main.rs"), "read", "src/domain.rs", NULL, "allow" },
	{ DENY("src/*"), "read", "~/src/app/README", NULL, "allow" },
	{ DENY("secrets"), "read", "secrets/key", NULL, "deny" },
	{ DENY("key"), "read", "link", "key", "deny" },
	{ DENY("$HOME/src/app/key"), "read", "key", NULL, "deny" },
	{ DENY("/srv/app/conf/key"), "read", "conf/key", NULL, "deny" },
	{ DENY("/srv/private/*"), "read", "README", NULL, "allow" },
	{ "{'lsp': {'secrets.rs': 'deny'}}", "lsp", "/elsewhere/secrets.rs", NULL, "deny" },
	{ "{'read': {'*.env': 'allow'}}", "read", ".env", NULL, "allow" },
	{ "{'!edit': {'*.lock': 'deny'}, 'edit': {'*': 'allow'}}", "edit", "a.lock", NULL, "deny" },
};

TEST_ROWS(a_deny_reaches_further_than_an_allow, COUNT(paths))
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(&f, paths[_i].rules, "standard");
	const char *home = f.invocation.dirs.home, *path = paths[_i].path;
	const char *target = paths[_i].resolved ?: path;
	AUTO(mem) char *resolved = path_expand(f.invocation.directory, home, target);
	AUTO(verdict) struct verdict v = { 0 };
	gate_judge_path(&f.gate, paths[_i].permission, *path == '~' ? resolved : path, resolved,
			false, false, &v);
	ck_assert_msg(str_eq(action_name(v.action), paths[_i].expected), "%s: %s", path, v.reason);
}

static const struct {
	const char *mode, *action;
	bool side_effect;
	enum action expected;
	size_t saved;
} modes[] = {
	{ "standard", "allow", true, ACTION_ALLOW, 0 },
	{ "standard", "ask", false, ACTION_ASK, 1 },
	{ "strict", "allow", false, ACTION_ALLOW, 0 },
	{ "strict", "allow", true, ACTION_ASK, 0 },
	{ "strict", "ask", true, ACTION_ASK, 0 },
	{ "strict", "deny", true, ACTION_DENY, 0 },
	{ "allow_all", "ask", true, ACTION_ALLOW, 0 },
	{ "allow_all", "deny", false, ACTION_DENY, 0 },
};

TEST_ROWS(the_mode_changes_asks_and_never_denies, COUNT(modes))
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	AUTO(mem) char *rules = xformat("{'db_*': {'*': '%s'}}", modes[_i].action);
	fixture_rules(&f, rules, modes[_i].mode);
	AUTO(verdict) struct verdict v = { 0 };
	gate_judge(&f.gate, "db_query", "x", "x", modes[_i].side_effect, &v);
	ck_assert_int_eq(v.action, modes[_i].expected);
	ck_assert_str_eq(action_name(v.rule_action), modes[_i].action);
	ck_assert_uint_eq(v.ask_count ? v.asks->always.count : 0, modes[_i].saved);
}

TEST(a_tool_is_withheld_only_if_nothing_is_left_of_it)
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(&f, "{'*': {'*': 'deny'}, 'shell': {'ls': 'allow'}, 'edit': {'a': 'deny'}}",
		      "standard");
	ck_assert(gate_denies_all(&f.gate, "edit") && gate_denies_all(&f.gate, "db_query"));
	ck_assert(!gate_denies_all(&f.gate, "shell"));
}

TEST(denies_that_name_a_path_outright_hide_it)
{
	AUTO(fixture) struct fixture f = { 0 };
	fixture_init(&f);
	fixture_rules(
		&f,
		"{'read': {'a/*': 'deny', '/b': 'deny', '*.pem': 'deny', 'c': 'deny', 'c/d': 'allow'}}",
		"standard");
	AUTO(strv) struct strv hidden = { 0 };
	ruleset_denied_paths(f.rules, "/w", &hidden);
	AUTO(mem) char *list = strv_join(&hidden, " ");
	ck_assert_str_eq(list, "/w/a /b");
}
