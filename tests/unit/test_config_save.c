/* Adding a setting to a configuration file. */
#include "tests/unit/unit.h"

#include "common/file.h"
#include "common/path.h"
#include "daemon/config/save.h"

#include <sys/stat.h>

#define KEY "\"backend\": \"native\""
#define SECTION "\"sandbox\": { " KEY " }"

static bool save(const char *directory, struct err *e)
{
	AUTO(mem) char *path = NULL;
	return config_save(directory, "sandbox", "backend", "\"native\"", &path, e);
}

static void put(const char *path, const char *text, mode_t mode)
{
	struct err e;
	ck_assert(file_replace(path, text, strlen(text), mode, &e));
}

static void expect(const char *path, const char *text)
{
	AUTO(buf) struct buf content = { 0 };
	struct err e;
	ck_assert(file_read(path, SIZE_MAX, &content, &e));
	ck_assert_str_eq(buf_str(&content), text);
}

static const char *const edits[][2] = {
	{ "", "{\n  " SECTION "\n}\n" },
	{ "// only this", "// only this\n{\n  " SECTION "\n}\n" },
	{ "{}", "{" SECTION "}" },
	{ "{\n}", "{\n  " SECTION "\n}" },
	{ "{\"a\": 1}", "{\"a\": 1, " SECTION "}" },
	{ "{\n\t\"a\": 1 // } one \n}\n", "{\n\t\"a\": 1, // } one \n\t" SECTION "\n}\n" },
	{ "\xEF\xBB\xBF{\r\n  \"a\": [1,],\r\n  // last\r\n}",
	  "\xEF\xBB\xBF{\r\n  \"a\": [1,],\r\n  // last\r\n  " SECTION ",\r\n}" },
	{ "{\"sandbox\": {/* none */}, \"z\": 1}", "{\"sandbox\": {/* none */" KEY "}, \"z\": 1}" },
	{ "{\n  \"sand\\u0062ox\": {\n    \"loopback\": true\n  }\n}",
	  "{\n  \"sand\\u0062ox\": {\n    \"loopback\": true,\n    " KEY "\n  }\n}" },
	{ "{/* \"sandbox\": {} */ \"a\": {\"sandbox\": {}}}",
	  "{/* \"sandbox\": {} */ \"a\": {\"sandbox\": {}}, " SECTION "}" },
};

TEST_ROWS(a_setting_is_added_and_every_other_byte_stays, COUNT(edits))
{
	const char *directory = unit_scratch();
	AUTO(mem) char *path = path_join(directory, "zuno.json");
	struct err e;
	put(path, edits[_i][0], 0600);
	ck_assert_msg(save(directory, &e), "%s", e.msg);
	expect(path, edits[_i][1]);
}

static const char *const refused[] = { "{\"a\": ", "[]", "{\"sandbox\": 1}",
				       "{\"sandbox\": {\"backend\": \"auto\"}}" };

TEST_ROWS(a_file_that_cannot_take_it_is_left_alone, COUNT(refused))
{
	const char *directory = unit_scratch();
	AUTO(mem) char *path = path_join(directory, "zuno.json");
	struct err e;
	put(path, refused[_i], 0600);
	ck_assert(!save(directory, &e));
	ck_assert_ptr_nonnull(strstr(e.msg, path));
	expect(path, refused[_i]);
}

TEST(a_link_and_its_target_s_mode_are_kept)
{
	const char *directory = unit_scratch();
	AUTO(mem) char *link = path_join(directory, "zuno.jsonc");
	AUTO(mem) char *target = path_join(unit_scratch(), "dotfile");
	struct err e;
	struct stat st;
	put(target, "{}", 0640);
	ck_assert(symlink(target, link) == 0 && save(directory, &e));
	expect(target, "{" SECTION "}");
	ck_assert(lstat(link, &st) == 0 && S_ISLNK(st.st_mode));
	ck_assert(stat(target, &st) == 0 && (st.st_mode & ALLPERMS) == 0640);
}

TEST(a_missing_file_is_made)
{
	AUTO(mem) char *directory = path_join(unit_scratch(), "config/zuno");
	AUTO(mem) char *path = path_join(directory, "zuno.json");
	struct err e;
	ck_assert(save(directory, &e));
	expect(path, edits[0][1]);
}
