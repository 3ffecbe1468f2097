/* The files of a repository. An input is a configuration, ignore rules, and an index. */
#include "tests/fuzz/fuzz.h"

#include "common/path.h"
#include "daemon/format/git/config.h"
#include "daemon/format/git/ignore.h"
#include "daemon/format/git/index.h"

static struct slice config_text, index_bytes;

STAND_IN(bool, file_read, const char *path, UNUSED size_t max, struct buf *out,
	 UNUSED struct err *e)
{
	struct slice content = str_eq(path_name(path), "config") ? config_text : index_bytes;
	buf_add(out, content.data, content.size);
	return true;
}

static bool is_same(const struct git_setting *a, const struct git_setting *b)
{
	return str_eq(a->key, b->key) && str_eq(a->value, b->value);
}

static void settings_are_read_as_they_are_written(struct slice text)
{
	AUTO(git_config) struct git_config config = { 0 };
	git_config_parse(text.data, text.size, &config);
	for (size_t i = 0, end = 0; i < config.count; i++) {
		const struct git_setting *s = &config.settings[i];
		AUTO(git_config) struct git_config again = { 0 };
		AUTO(buf) struct buf written = { 0 };
		REQUIRE(end <= s->start && s->start < s->end && s->end <= text.size);
		end = s->end;
		if (git_setting_is_inert(s))
			continue;
		git_setting_write(s, &written);
		REQUIRE(git_config_parse(written.data, written.size, &again) && again.count == 1,
			"%s", written.data);
		REQUIRE(is_same(again.settings, s), "%s", written.data);
	}
}

/* A repair cuts settings out of the text. That must not change how the others read. */
static void a_setting_can_be_cut_out(struct slice text)
{
	AUTO(git_config) struct git_config config = { 0 }, rest = { 0 };
	AUTO(buf) struct buf shorter = { 0 };
	if (!git_config_parse(text.data, text.size, &config) || !config.count)
		return;
	size_t cut = fuzz_random(config.count), end = config.settings[cut].end;
	buf_add(&shorter, text.data, config.settings[cut].start);
	buf_add(&shorter, text.data + end, text.size - end);
	REQUIRE(git_config_parse(buf_str(&shorter), shorter.size, &rest));
	REQUIRE(rest.count == config.count - 1);
	for (size_t i = 0; i < rest.count; i++)
		REQUIRE(is_same(&rest.settings[i], &config.settings[i + (i >= cut)]));
}

static bool ignores(struct slice rules, const char *path, bool is_directory)
{
	AUTO(ignore) struct ignore i = { 0 };
	ignore_parse(&i, rules.data, rules.size);
	return ignore_matches(&i, path, is_directory);
}

/* The last line that speaks of a path decides, as it would alone over a rule for everything. */
static void the_last_ignore_rule_wins(struct slice rules, const char *path, bool is_directory)
{
	AUTO(lines) struct lines lines = lines_split(slice_skip_bom(rules));
	bool expected = false;
	for (size_t i = 0; i < lines.count; i++) {
		AUTO(buf) struct buf two = { 0 };
		buf_add_str(&two, expected ? "*\n" : "\n");
		buf_add(&two, lines.items[i].data, lines.items[i].size);
		expected = ignores(slice_of_buf(&two), path, is_directory);
	}
	REQUIRE(ignores(rules, path, is_directory) == expected, "%s", path);
}

static void tracked_paths_are_found(void)
{
	AUTO(strv) struct strv paths = { 0 };
	git_index_read(&(struct git_repo){ .git_dir = "/.git", .common_dir = "/.git" }, &paths);
	strv_sort(&paths);
	STRV_EACH (path, &paths) {
		AUTO(mem) char *top = xstrndup(path, strcspn(path, "/"));
		REQUIRE(git_index_holds(&paths, path) && git_index_holds(&paths, top), "%s", path);
	}
}

void fuzz_one(struct slice input)
{
	static const char *const paths[] = { "a", "a.o", "a/b", "b/a/b/c.o", "a b/[c]" };
	config_text = fuzz_part(&input);
	struct slice rules = fuzz_part(&input);
	index_bytes = input;
	settings_are_read_as_they_are_written(config_text);
	a_setting_can_be_cut_out(config_text);
	the_last_ignore_rule_wins(rules, paths[fuzz_random(COUNT(paths))], fuzz_random(2));
	tracked_paths_are_found();
}
