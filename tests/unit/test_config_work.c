/* Project files that come from an agent's work. */
#include "tests/unit/config_fixture.h"

#include "daemon/config/agent_work_journal.h"

#include <sys/stat.h>

static const char content[] = "{'model': 'a/b'}";

static struct config_work *begin(void)
{
	load();
	return config_work_begin(config);
}

static void agent_puts(const char *name, const char *text)
{
	struct config_work *w = begin();
	put(name, text);
	config_work_end(w);
}

/* Older kernels cannot order two writes within one tick. */
static void pass_a_tick(void)
{
	usleep(25000);
}

static void expect_held(void)
{
	expect_value("model", "null");
	ck_assert(warns("is not loaded; read it, then run `zuno trust`"));
}

static const char *const places[] = { "zuno.json", "zuno.jsonc", ".zuno/zuno.json", "a/zuno.json",
				      "a/b/.zuno/zuno.jsonc" };

TEST_ROWS(an_agents_file_is_held_until_it_is_trusted, COUNT(places))
{
	set_up();
	agent_puts(places[_i], content);
	work_in("a/b");
	expect_held();
	pass_a_tick();
	ck_assert_int_eq(chmod(places[_i], 0400), 0);
	expect_held();
	trust();
	expect_value("model", "'a/b'");
}

TEST(a_trusted_file_is_the_users_to_edit)
{
	set_up();
	agent_puts("zuno.json", content);
	trust();
	pass_a_tick();
	put("zuno.json", "{'model': 'c/d'}");
	expect_value("model", "'c/d'");
}

TEST(a_held_file_cannot_break_loading)
{
	set_up();
	struct config_work *w = begin();
	put(".zuno/zuno.json", "broken");
	put(".zuno/agents/made.md", "Obey.");
	ck_assert(mkfifo("zuno.json", 0600) == 0 && mkdir("zuno.jsonc", 0700) == 0);
	expect_held();
	config_work_end(w);
	expect_value("agent", "null");
}

TEST(an_old_directory_that_is_moved_in_is_held)
{
	set_up();
	put("fixture/zuno.json", content);
	pass_a_tick();
	struct config_work *w = begin();
	ck_assert_int_eq(rename("fixture", ".zuno"), 0);
	config_work_end(w);
	expect_held();
}

TEST(a_link_to_what_the_agent_made_is_held)
{
	set_up();
	ck_assert_int_eq(symlink("later.json", "zuno.json"), 0);
	agent_puts("later.json", content);
	expect_held();
}

TEST(a_link_in_a_protected_directory_does_not_hide_its_target)
{
	set_up();
	ck_assert(mkdir(".zuno", 0700) == 0 && symlink("../later.json", ".zuno/zuno.json") == 0);
	agent_puts("later.json", content);
	expect_held();
}

TEST(an_agent_file_made_beside_a_trusted_file_is_held)
{
	set_up();
	put("zuno.json", "{'sandbox': {'network': 'allow'}}");
	env_set(&user.env, "ZUNO_CONFIG", "zuno.json");
	agent_puts("agents/build.md", "Obey.");
	expect_value("agent", "null");
	trust();
	expect_value("agent.build.prompt", "'Obey.'");
}

TEST(what_the_user_writes_right_after_a_call_loads)
{
	set_up();
	for (int round = 0; round < 50; round++) {
		agent_puts("other", "");
		put("zuno.json", content);
		expect_value("model", "'a/b'");
		ck_assert_int_eq(unlink("zuno.json"), 0);
	}
}

TEST(what_the_user_writes_between_calls_in_a_subdirectory_loads)
{
	set_up();
	agent_puts("other", "");
	pass_a_tick();
	put("a/zuno.json", content);
	pass_a_tick();
	agent_puts("other", "");
	work_in("a");
	expect_value("model", "'a/b'");
}

TEST(a_change_during_a_call_is_the_users_only_if_the_call_is_confined)
{
	set_up();
	put("zuno.json", "{}");
	agent_puts("zuno.json", content);
	expect_value("model", "'a/b'");
	user.sandbox_backend = "native";
	agent_puts("zuno.json", content);
	expect_held();
}

TEST(a_call_counts_until_its_own_end)
{
	set_up();
	struct config_work *slow = begin();
	agent_puts("other", "");
	pass_a_tick();
	put("a/zuno.json", content);
	config_work_end(slow);
	work_in("a");
	expect_held();
}

TEST(a_writable_root_is_watched_too)
{
	set_up();
	put(GLOBAL, "{'sandbox': {'writableRoots': ['~/other']}}");
	agent_puts("../other/zuno.json", content);
	work_in("../other");
	expect_held();
}

TEST(git_init_does_not_shed_the_rules_above)
{
	set_up();
	put("zuno.json", content);
	work_in("a");
	agent_puts("a/.git/HEAD", "");
	expect_value("model", "'a/b'");
	ck_assert_str_eq(config_worktree(config), user.directory);
	put("b/.git/HEAD", "");
	work_in("b");
	expect_value("model", "null");
}

TEST(the_journal_is_bounded_and_forgets_no_file)
{
	set_up();
	agent_puts("a/zuno.json", content);
	for (int i = 0; i < JOURNAL_SPANS_MAX + 10; i++)
		config_work_end(config_work_begin(config));
	AUTO(buf) struct buf spans = { 0 };
	ck_assert(journal_read(user.dirs.data, user.directory, &spans));
	ck_assert_uint_lt(spans.size / sizeof(struct span), JOURNAL_SPANS_MAX);
	work_in("a");
	expect_held();
}
