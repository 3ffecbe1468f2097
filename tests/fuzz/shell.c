/* A command line, through the whole permission gate. It is judged, and never run. */
#include "tests/fuzz/fuzz.h"

#include "common/text.h"
#include "daemon/permission/rules.h"
#include "daemon/permission/shell/judge.h"

#define HEAD "0123456789012345678901234567890123456789"

/* None allows anything, so they can only make a verdict stricter. Asks precede denies. */
static const struct config_rule tightening[] = {
	{ "shell", "git push*", "ask", "fuzz", RULE_TRUSTED },
	{ "shell", "* --for?e *", "ask", "fuzz", RULE_TRUSTED },
	{ "shell", "forbidden *", "deny", "fuzz", RULE_TRUSTED },
	{ "read", "secret/*", "deny", "fuzz", RULE_TRUSTED },
	{ "edit", "*.lock", "deny", "fuzz", RULE_TRUSTED },
};

static struct invocation invocation;
static struct gate plain, tight;

void fuzz_set_up(void)
{
	fuzz_write("home/app/.git/HEAD", slice_of("ref: refs/heads/main\n"));
	fuzz_write("home/app/.git/refs/heads/main", slice_of(HEAD "\n"));
	fuzz_write("home/app/.git/config", slice_of("[alias]\n\tp = push\n\tx = !forbidden\n"));
	fuzz_write("home/app/src/main.c", slice_of(""));
	fuzz_write("home/app/secret/key", slice_of(""));
	fuzz_write("home/.ssh/id", slice_of(""));
	invocation.directory = fuzz_path("home/app");
	invocation.dirs.home = fuzz_path("home");
	env_set(&invocation.env, "PATH", "/usr/bin");
	env_set(&invocation.env, "WORDS", "forbidden a b");
	plain = tight =
		(struct gate){ .invocation = &invocation, .worktree = invocation.directory };
	plain.rules = ruleset_new(NULL, 0, NULL, 0, invocation.dirs.home);
	tight.rules = ruleset_new(tightening, COUNT(tightening), NULL, 0, invocation.dirs.home);
}

static enum action judge(struct gate g, const char *text)
{
	AUTO(verdict) struct verdict v = { 0 };
	gate_judge_shell(
		&g, &(struct shell_line){ text, invocation.directory, .expected_git_head = HEAD },
		&v);
	REQUIRE(v.action == ACTION_ALLOW || (v.reason && *v.reason && v.permission));
	REQUIRE(v.action != ACTION_ASK || v.ask_count);
	REQUIRE(v.action != ACTION_ALLOW || !v.ask_count);
	for (size_t i = 0; i < v.ask_count; i++)
		REQUIRE(v.asks[i].patterns.count && v.asks[i].reason);
	return v.action;
}

static void rules_that_allow_nothing_only_tighten(const char *text, enum action action)
{
	REQUIRE(judge(plain, text) <= action);
}

static void strict_mode_allows_no_command_unasked(const char *text, enum action action)
{
	struct gate strict = tight;
	strict.mode = PERMISSION_STRICT;
	REQUIRE(judge(strict, text) >= (action == ACTION_DENY ? ACTION_DENY : ACTION_ASK));
}

static void being_read_only_only_tightens(const char *text, enum action action)
{
	struct gate g = tight;
	g.native = fuzz_random(2);
	action = g.native ? judge(g, text) : action;
	g.read_only = true;
	REQUIRE(judge(g, text) >= action);
}

/* Bash runs a first line before it reads the second, whatever that holds. */
static void nothing_that_follows_hides_a_denied_command(const char *text, UNUSED enum action action)
{
	AUTO(mem) char *line = xformat("forbidden x\n%s", text);
	REQUIRE(judge(tight, line) == ACTION_DENY);
}

static void an_inner_shell_hides_no_denied_command(const char *text, enum action action)
{
	AUTO(buf) struct buf line = { 0 };
	buf_add_str(&line, "bash -c -- ");
	text_add_quoted(&line, text);
	REQUIRE(action != ACTION_DENY || judge(tight, line.data) != ACTION_ALLOW, "%s", line.data);
}

void fuzz_one(struct slice input)
{
	static void (*const properties[])(const char *text, enum action action) = {
		rules_that_allow_nothing_only_tighten,	strict_mode_allows_no_command_unasked,
		being_read_only_only_tightens,		nothing_that_follows_hides_a_denied_command,
		an_inner_shell_hides_no_denied_command,
	};
	AUTO(mem) char *text = fuzz_string(input);
	properties[fuzz_random(COUNT(properties))](text, judge(tight, text));
}
