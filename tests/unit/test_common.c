/* Paths, text, lists, files and JSON. */
#include "tests/unit/unit.h"

#include "common/file.h"
#include "common/json.h"
#include "common/path.h"
#include "common/text.h"

#include <sys/stat.h>

static const char *const cleaned[][3] = {
	{ "/a", "b/./c//d/", "/a/b/c/d" }, { "/a", "../../b", "/b" },  { "/a", "/x/..", "/" },
	{ "", "../a/../../b", "../../b" }, { "", "./a/..", "" },       { "/", "...", "/..." },
	{ "/a", "~/x", "/home/x" },	   { "/a", "$HOME", "/home" }, { "/a", "~x", "/a/~x" },
};

TEST_ROWS(paths_are_cleaned_as_text, COUNT(cleaned))
{
	AUTO(mem) char *path = path_expand(cleaned[_i][0], "/home", cleaned[_i][1]);
	ck_assert_str_eq(path, cleaned[_i][2]);
}

TEST(a_sibling_with_the_same_prefix_is_outside)
{
	ck_assert_ptr_null(path_within("/work-other/x", "/work"));
	ck_assert_str_eq(path_within("/work/x", "/work"), "x");
	ck_assert_str_eq(path_within("/work", "/"), "work");
}

TEST(bad_bytes_are_replaced_and_controls_spelled_out)
{
	AUTO(buf) struct buf shown = { 0 };
	const char raw[] = "a\xFF\x1B[0m\xE2\x80\x8F\n";
	text_add_visible(&shown, raw, strlen(raw), "\n");
	ck_assert_str_eq(shown.data, "a\xEF\xBF\xBD\\x1b[0m\\u200f\n");
	ck_assert_uint_eq(text_whole("a\xE2\x82", 3), 1);
	ck_assert_uint_eq(text_whole("a\xE2\x82\xAC", 4), 4);
}

TEST(invisible_characters_are_spelled_out_but_joiners_are_not)
{
	AUTO(buf) struct buf shown = { 0 };
	const char raw[] = "a\u200B\u2060\U000E0041\u200D";
	text_add_visible(&shown, raw, strlen(raw), "");
	ck_assert_str_eq(shown.data, "a\\u200b\\u2060\\udb40\\udc41\u200D");
}

TEST(lists_stay_terminated_as_they_grow_and_shrink)
{
	AUTO(strv) struct strv list = { 0 };
	for (int step = 0; step < 2000; step++) {
		if (list.count && unit_random(3) == 0)
			strv_remove(&list, unit_random(list.count));
		else
			strv_add(&list, "item");
		ck_assert_ptr_null(list.items[list.count]);
	}
}

static const char *const not_json[] = { "", "{} x", "{\"a\":", "[1,]", "{} {}", "\"open" };

TEST_ROWS(only_one_whole_value_is_json, COUNT(not_json))
{
	struct err e;
	AUTO(json) json_object *value = NULL;
	ck_assert(!json_parse(not_json[_i], strlen(not_json[_i]), &value, &e));
	ck_assert(json_parse("12", 2, &value, &e));
	ck_assert_int_eq(json_object_get_int(value), 12);
}

TEST(a_listing_is_sorted_and_has_no_dots)
{
	struct err e;
	const char *directory = unit_scratch();
	static const char *const made[] = { "b", ".hidden", "a", "B" };
	for (size_t i = 0; i < COUNT(made); i++) {
		AUTO(mem) char *path = path_join(directory, made[i]);
		ck_assert(file_make_dirs(path, 0700, &e));
	}
	AUTO(strv) struct strv names = { 0 };
	ck_assert(file_list(directory, &names));
	AUTO(mem) char *all = strv_join(&names, " "), *missing = path_join(directory, "c");
	ck_assert_str_eq(all, ".hidden B a b");
	ck_assert(!file_list(missing, &names) && errno == ENOENT);
}

TEST(removing_a_tree_follows_no_link)
{
	struct err e;
	const char *outside = unit_scratch(), *tree = unit_scratch();
	AUTO(mem) char *kept = path_join(outside, "kept");
	AUTO(mem) char *locked = path_join(tree, "a/locked");
	AUTO(mem) char *link = path_join(locked, "link");
	ck_assert(file_replace(kept, "x", 1, 0600, &e) && file_make_dirs(locked, 0700, &e));
	ck_assert(symlink(outside, link) == 0 && chmod(locked, 0) == 0);
	ck_assert(file_remove_tree(tree, &e));
	ck_assert_int_eq(access(tree, F_OK), -1);
	ck_assert_int_eq(access(kept, F_OK), 0);
}
