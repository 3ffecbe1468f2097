/* The encoding of PreparedCommands and of the broker's answers. */
#include "tests/unit/unit.h"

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
