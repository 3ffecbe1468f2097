/* The parts of checkpoints that need no daemon: ignore rules, Git's index and activity. */
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/base/file_clock.h"
#include "daemon/format/git/ignore.h"
#include "daemon/format/git/index.h"
#include "daemon/undo/activity.h"
#include "tests/unit/unit.h"

#include <fcntl.h>

static const struct {
	const char *rules, *path;
	bool is_directory, ignored;
} ignorings[] = {
	{ "*.o", "a/b.o", false, true },
	{ "*.o\n!b.o", "a/b.o", false, false },
	{ "/a", "b/a", false, false },
	{ "a/", "b/a", false, false },
	{ "a/", "b/a", true, true },
	{ "a/*", "a/b/c", false, false },
	{ "a/**", "a", true, false },
	{ "a/**", "a/b/c", false, true },
	{ "a/**/b", "a/b", false, true },
	{ "**/a/b", "a/a/a/b", false, true },
	{ "**/a/**/b", "x/a/b/c", false, false },
	{ "\\!a", "!a", false, true },
	{ "a\\", "a", false, false },
	{ "[!a]b", "cb", false, true },
	{ "/\n!\n \n//", "a", true, false },
	{ "**/a/**/a/**/a/**/a/**/a/**/a/**/c/b", "a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/a/b", false,
	  false },
};

TEST_ROWS(ignore_rules_match_as_in_git, COUNT(ignorings))
{
	AUTO(ignore) struct ignore rules = { 0 };
	ignore_parse(&rules, ignorings[_i].rules, strlen(ignorings[_i].rules));
	ck_assert_int_eq(ignore_matches(&rules, ignorings[_i].path, ignorings[_i].is_directory),
			 ignorings[_i].ignored);
}

TEST_ROWS(an_index_is_read_and_a_damaged_one_does_no_harm, 2)
{
	const char *directory = unit_scratch();
	AUTO(mem)
	char *script = xformat("cd '%s' && export HOME=\"$PWD\" && git init -q && mkdir a && "
			       "touch a-b a/c && git add . && git update-index --index-version %d",
			       directory, _i ? 4 : 2);
	AUTO(git_repo) struct git_repo repo = { 0 };
	ck_assert(system(script) == 0 && git_repo_at(directory, &repo));
	AUTO(strv) struct strv paths = { 0 };
	git_index_read(&repo, &paths);
	ck_assert(git_index_holds(&paths, "a") && git_index_holds(&paths, "a/c"));
	ck_assert(!git_index_holds(&paths, "a-") && !git_index_holds(&paths, "b"));

	AUTO(mem) char *path = path_join(repo.git_dir, "index");
	AUTO(buf) struct buf whole = { 0 };
	struct err e;
	ck_assert(file_read(path, 1 << 20, &whole, &e));
	AUTO(fd) int fd = open(path, O_WRONLY | O_CLOEXEC);
	for (int round = 0; round < 1000; round++) {
		size_t size = 1 + unit_random(whole.size);
		uint8_t noise = unit_random(256);
		ck_assert(pwrite(fd, whole.data, size, 0) > 0 && ftruncate(fd, (off_t)size) == 0);
		ck_assert(pwrite(fd, &noise, 1, (off_t)unit_random(size)) == 1);
		drop_strv(&paths);
		git_index_read(&repo, &paths);
		ck_assert_uint_le(paths.count, 3);
	}
}

TEST(a_change_belongs_to_the_turn_that_was_active)
{
	enum { TURN = 7, LONG_NS = 1000000001 };
	AUTO(activity) struct activity a = { 0 };
	int64_t before = (file_clock_begin() - LONG_NS) | 1;
	activity_start(&a, TURN);
	int64_t during = file_clock_begin();
	activity_stop(&a, TURN);
	int64_t after = (file_clock_begin() + LONG_NS) | 1;
	ck_assert_int_eq(activity_owner(&a, before, true), 0);
	ck_assert_int_eq(activity_owner(&a, during, false), TURN);
	ck_assert_int_eq(activity_owner(&a, after, false), 0);
	ck_assert_int_eq(activity_owner(&a, after, true), TURN);
	activity_forget(&a, after);
	ck_assert_int_eq(activity_owner(&a, during, true), 0);
}
