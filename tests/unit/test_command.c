/* The encoding of PreparedCommands and of the broker's answers. */
#include "tests/unit/unit.h"

#include "common/mem.h"
#include "common/rlimits.h"
#include "proto/broker.h"

#define LIST(...)                                                                                  \
	{                                                                                          \
		(char *[]){ __VA_ARGS__, NULL }, COUNT(((char *[]){ __VA_ARGS__ }))                \
	}

static const struct prepared_command sample = {
	.policy = { .mode = SANDBOX_WORKSPACE_WRITE,
		    .loopback = true,
		    .allowed_domains = LIST("*.example.org"),
		    .session = "ses_1",
		    .workspace = "/w",
		    .writable = LIST("/w", "/x"),
		    .protected = LIST("/w/.git"),
		    .hidden = LIST("/h"),
		    .caches = LIST("/c"),
		    .cache_store = "/s",
		    .max_tmp_bytes = 1ULL << 40 },
	.argv = LIST("printf", "", "caf\xe9"),
	.env = LIST("A=b"),
	.directory = "/w",
	.umask = 022,
	.stdio = STDIO_PTY_ERR,
	.timeout_ms = 5,
};

static bool decodes(const struct buf *bytes, size_t size)
{
	AUTO(command) struct prepared_command c = { 0 };
	struct err e;
	if (!command_decode(bytes->data, size, &c, &e))
		return false;
	AUTO(buf) struct buf again = { 0 };
	command_encode(&c, &again);
	ck_assert_uint_eq(again.size, size);
	ck_assert_mem_eq(again.data, bytes->data, size);
	return true;
}

TEST(a_command_survives_the_trip)
{
	AUTO(buf) struct buf bytes = { 0 };
	AUTO(command) struct prepared_command c = { 0 };
	struct err e;
	command_encode(&sample, &bytes);
	ck_assert(command_decode(bytes.data, bytes.size, &c, &e));
	ck_assert_str_eq(c.argv.items[2], "caf\xe9");
	ck_assert_str_eq(c.policy.protected.items[0], "/w/.git");
	ck_assert(c.policy.loopback && !c.policy.tmp && c.policy.max_tmp_bytes == 1ULL << 40);
}

TEST(limits_survive_the_trip)
{
	for (int round = 0; round < 500; round++) {
		struct rlimits sent = { .has_niceness = unit_random(2) }, got;
		sent.niceness = sent.has_niceness ? (int)unit_random(40) - 20 : 0;
		for (size_t i = 0; i < RLIM_NLIMITS; i++) {
			rlim_t hard = RLIM_INFINITY >> unit_random(64);
			if ((sent.has[i] = unit_random(2)))
				sent.of[i] = (struct rlimit){ hard >> unit_random(3), hard };
		}
		AUTO(mem) char *text = rlimits_format(&sent);
		AUTO(buf) struct buf bytes = { 0 };
		AUTO(command) struct prepared_command decoded = { 0 };
		struct prepared_command c = sample;
		struct err e;
		c.limits = text;
		command_encode(&c, &bytes);
		ck_assert(command_decode(bytes.data, bytes.size, &decoded, &e));
		ck_assert(rlimits_parse(decoded.limits, &got, &e));
		ck_assert_mem_eq(got.has, sent.has, sizeof(got.has));
		ck_assert_mem_eq(got.of, sent.of, sizeof(got.of));
		ck_assert(got.has_niceness == sent.has_niceness && got.niceness == sent.niceness);
		ck_assert(!rlimits_exceed(&got, &sent, false, NULL));
	}
}

static const struct {
	const char *wanted, *held, *difference;
} comparisons[] = {
	{ "nofile=9:9", "nofile=1:9", "" },
	{ "cpu=1:unlimited nofile=1:5", "cpu=1:7 nofile=9:9", "cpu 7 instead of unlimited" },
	{ "niceness=0", "niceness=5", "niceness 5 instead of 0" },
	{ "niceness=0", "nice=0:20 niceness=5", "" },
	{ "niceness=-1", "nice=0:20 niceness=5", "niceness 0 instead of -1" },
	{ "niceness=7", "niceness=5", "" },
};

TEST_ROWS(only_what_cannot_be_handed_down_is_a_difference, COUNT(comparisons))
{
	struct rlimits wanted, held;
	AUTO(buf) struct buf what = { 0 };
	struct err e;
	ck_assert(rlimits_parse(comparisons[_i].wanted, &wanted, &e) &&
		  rlimits_parse(comparisons[_i].held, &held, &e));
	ck_assert(rlimits_exceed(&wanted, &held, false, &what) == !!*comparisons[_i].difference);
	ck_assert_str_eq(buf_str(&what), comparisons[_i].difference);
}

TEST(only_the_whole_encoding_decodes)
{
	AUTO(buf) struct buf bytes = { 0 };
	command_encode(&sample, &bytes);
	for (size_t size = 0; size <= bytes.size + 1; size++)
		ck_assert(decodes(&bytes, size) == (size == bytes.size));
}

TEST(damaged_bytes_are_refused_or_mean_just_what_they_say)
{
	size_t refused = 0;
	for (int round = 0; round < 5000; round++) {
		AUTO(buf) struct buf bytes = { 0 };
		command_encode(&sample, &bytes);
		for (size_t count = 1 + unit_random(3); count; count--)
			bytes.data[unit_random(bytes.size)] = unit_random(256);
		refused += !decodes(&bytes, bytes.size);
	}
	ck_assert_uint_gt(refused, 0);
}

static char *const unclean[] = { "", "w", "/w/", "/w//x", "/w/./x", "/w/../etc" };

TEST_ROWS(an_unclean_path_is_refused, COUNT(unclean))
{
	struct prepared_command c = sample;
	AUTO(buf) struct buf bytes = { 0 };
	c.policy.hidden = (struct strv)LIST(unclean[_i]);
	command_encode(&c, &bytes);
	ck_assert(!decodes(&bytes, bytes.size));
}

TEST(answers_survive_the_trip)
{
	AUTO(buf) struct buf bytes = { 0 };
	AUTO(outcome) struct outcome o = { 0 };
	AUTO(probe) struct probe p = { 0 };
	outcome_encode(&(struct outcome){ OUTCOME_STOPPED, 3, "why" }, &bytes);
	ck_assert(outcome_decode(bytes.data, bytes.size, &o));
	ck_assert(o.kind == OUTCOME_STOPPED && o.code == 3 && str_eq(o.reason, "why"));
	buf_cut(&bytes, 0);
	probe_encode(&(struct probe){ .status = PROBE_WSL1,
				      .checks = LIST("a", "failed", "c"),
				      .launcher = { .inode = 1ULL << 33 } },
		     &bytes);
	ck_assert(probe_decode(bytes.data, bytes.size, &p));
	ck_assert(p.status == PROBE_WSL1 && p.checks.count == 3 && p.launcher.inode == 1ULL << 33);
}
