/* Runs the tests that one suite's file declared. */
#include "tests/unit/unit.h"

#include "common/file.h"

#include <limits.h>
#include <stdio.h>

static TCase *tests;
static char scratch_root[PATH_MAX];

void unit_add(const TTest *test, int rows)
{
	if (!tests)
		tests = tcase_create("unit");
	tcase_add_loop_test(tests, test, 0, rows);
}

size_t unit_random(size_t bound)
{
	static unsigned short seed[3] = { 1, 2, 3 };
	return (size_t)nrand48(seed) % bound;
}

const char *unit_scratch(void)
{
	static char paths[8][PATH_MAX + 8];
	static size_t used;
	ck_assert_uint_lt(used, COUNT(paths));
	snprintf(paths[used], sizeof(paths[used]), "%s/XXXXXX", scratch_root);
	ck_assert_ptr_nonnull(mkdtemp(paths[used]));
	return paths[used++];
}

int main(void)
{
	char pattern[] = "/tmp/zuno-unit-XXXXXX";
	if (!mkdtemp(pattern) || !realpath(pattern, scratch_root))
		return 1;
	Suite *suite = suite_create(program_invocation_short_name);
	tcase_set_timeout(tests, 120);
	suite_add_tcase(suite, tests);
	SRunner *runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_failed(runner);
	srunner_free(runner);
	struct err e;
	return !file_remove_tree(scratch_root, &e) || failed;
}
