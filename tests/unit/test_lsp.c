/* URIs, positions and the choice of a program for a file. */
#include "common/mem.h"
#include "daemon/config/programs.h"
#include "daemon/lsp/encoding.h"
#include "tests/unit/unit.h"

TEST(any_path_survives_its_uri)
{
	for (int byte = 1; byte < 256; byte++) {
		AUTO(mem) char *path = xformat("/a b/x%cy%%41.c", byte);
		AUTO(mem) char *uri = lsp_uri_of(path), *back = lsp_path_of(uri);
		ck_assert_str_eq(back, path);
		ck_assert_ptr_null(strpbrk(uri, " #?\n"));
	}
}

static const char *const uris[][2] = {
	{ "file:///a/b%20c", "/a/b c" },   { "file:/a/b", "/a/b" },
	{ "file://localhost/a", "/a" },	   { "file:///a/%2e%2E/b", "/b" },
	{ "file:///a+b", "/a+b" },	   { "file://other/a", NULL },
	{ "file://localhostile/a", NULL }, { "file:///a%00b", NULL },
	{ "jdt://contents/a", NULL },	   { NULL, NULL },
};

TEST_ROWS(a_uri_names_a_clean_local_path_or_none, COUNT(uris))
{
	AUTO(mem) char *path = lsp_path_of(uris[_i][0]);
	ck_assert_pstr_eq(path, uris[_i][1]);
}

TEST(columns_convert_between_characters_and_utf16_units)
{
	struct slice line = slice_of("aé€😀b");
	static const int64_t units[] = { 0, 1, 2, 3, 5, 6 };
	for (size_t characters = 0; characters < COUNT(units); characters++) {
		ck_assert_int_eq(lsp_units_in(line, characters), units[characters]);
		ck_assert_int_eq(lsp_characters_in(line, units[characters]), characters);
	}
	ck_assert_int_eq(lsp_characters_in(line, 4), 3);
	ck_assert_int_eq(lsp_characters_in(line, 99), 5);
	ck_assert_int_eq(lsp_units_in(line, 99), 6);
}

TEST(a_name_is_found_as_a_whole_word)
{
	struct slice line = slice_of("é = sum_of(sum, sum)");
	ck_assert_int_eq(lsp_find_name(line, "sum", -1), 11);
	ck_assert_int_eq(lsp_find_name(line, "sum", 15), 16);
	ck_assert_int_eq(lsp_find_name(line, "é", -1), 0);
	ck_assert_int_eq(lsp_find_name(line, "of", -1), -1);
}

TEST(a_server_gets_valid_text_with_the_lines_that_read_counts)
{
	AUTO(buf) struct buf text = { 0 };
	lsp_add_text(&text, slice_of("\xEF\xBB\xBFx\r\ny\rz\xFF\r"));
	ck_assert_str_eq(text.data, "x\r\ny z\xEF\xBF\xBD ");
}

TEST(a_language_follows_from_the_extension)
{
	ck_assert_str_eq(lsp_language_of("/a/b.test.tsx"), "typescriptreact");
	ck_assert_str_eq(lsp_language_of("/a/b.go"), "go");
	ck_assert_str_eq(lsp_language_of("/a.py/b"), "plaintext");
}

static const struct {
	const char *entry, *path;
	bool serves;
} choices[] = {
	{ "{'extensions': ['.c']}", "/a/b.c", true },
	{ "{'extensions': ['c']}", "/a/b.c", true },
	{ "{'extensions': ['c']}", "/a/b.doc", false },
	{ "{'extensions': ['Makefile']}", "/a/Makefile", true },
	{ "{'extensions': []}", "/a/b.c", false },
	{ "{'extensions': ['.c'], 'disabled': true}", "/a/b.c", false },
	{ "{'enabled': false}", NULL, false },
	{ "{}", "/a/b", true },
};

TEST_ROWS(a_program_serves_the_files_that_its_entry_names, COUNT(choices))
{
	AUTO(json) json_object *entry = json_tokener_parse(choices[_i].entry);
	ck_assert_int_eq(program_serves(&(struct program){ "p", entry }, choices[_i].path),
			 choices[_i].serves);
}
