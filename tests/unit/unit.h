/* Declaring Check tests. Each runs in a process of its own. */
#pragma once

#include <check.h>
#undef fail /* Check's old macro; ours is in common/err.h */

#include "common/scope.h"

void unit_add(const TTest *test, int rows);

/* A test that runs once for each of `rows` rows, with the row's index in `_i`. */
#define TEST_ROWS(name, rows)                                                                      \
	static void name##_body(int _i);                                                           \
	__attribute__((constructor)) static void name##_add(void)                                  \
	{                                                                                          \
		static const TTest test = { #name, name##_body, __FILE__, __LINE__ };              \
		unit_add(&test, rows);                                                             \
	}                                                                                          \
	static void name##_body(int _i UNUSED)
#define TEST(name) TEST_ROWS(name, 1)

/* A number below `bound`, from a sequence that is the same in every run. */
size_t unit_random(size_t bound);
/* A new empty directory, as a canonical path. It is removed when the suite ends. */
const char *unit_scratch(void);
