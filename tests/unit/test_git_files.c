/* Reading Git's own files, with Git itself as the judge. */
#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/format/git/config.h"
#include "daemon/format/git/repo.h"
#include "tests/unit/unit.h"

#include <stdio.h>

/* Runs a script in a directory, and returns whether it succeeded. */
static bool run(const char *directory, const char *script, struct buf *output)
{
	AUTO(mem)
	char *line =
		xformat("cd '%s' && export HOME=\"$PWD\" GIT_CONFIG_NOSYSTEM=1 && (%s) 2>/dev/null",
			directory, script);
	FILE *pipe = popen(line, "r");
	struct err e;
	ck_assert(file_read_fd(fileno(pipe), 1 << 20, output, &e));
	return pclose(pipe) == 0;
}

#define COMMIT "git -c user.name=t -c user.email=t@example.invalid commit -q --allow-empty -m m"

static const struct {
	const char *script, *start, *worktree, *git_dir, *common_dir;
} layouts[] = {
	{ "mkdir -p main/a/b", "main/a/b", "main", "main/.git", "main/.git" },
	{ "git -C main pack-refs --all", "main", "main", "main/.git", "main/.git" },
	{ "git -C main checkout -q --detach", "main", "main", "main/.git", "main/.git" },
	{ "mkdir -p main/a/.git", "main/a", "main", "main/.git", "main/.git" },
	{ "ln -s main link", "link", "main", "main/.git", "main/.git" },
	{ "git -C main worktree add -q ../linked && cd linked && " COMMIT, "linked", "linked",
	  "main/.git/worktrees/linked", "main/.git" },
	{ "git init -q outer && git -C outer -c protocol.file.allow=always submodule -q add ../main sub",
	  "outer/sub", "outer/sub", "outer/.git/modules/sub", "outer/.git/modules/sub" },
	{ "git init -q --object-format=sha256 new && cd new && " COMMIT, "new", "new", "new/.git",
	  "new/.git" },
	{ "git init -q empty", "empty", "empty", "empty/.git", "empty/.git" },
};

TEST_ROWS(a_repository_and_its_head_are_found, COUNT(layouts))
{
	const char *root = unit_scratch();
	AUTO(buf) struct buf head = { 0 };
	ck_assert(run(root, "git init -q main && cd main && " COMMIT, &head));
	ck_assert(run(root, layouts[_i].script, &head));
	AUTO(mem) char *start = path_join(root, layouts[_i].start);
	bool born = run(start, "printf %s $(git rev-parse -q --verify HEAD) | grep -z .", &head);

	AUTO(git_repo) struct git_repo repo = { 0 };
	ck_assert(git_repo_find(start, &repo));
	ck_assert_pstr_eq(path_within(repo.worktree, root), layouts[_i].worktree);
	ck_assert_pstr_eq(path_within(repo.git_dir, root), layouts[_i].git_dir);
	ck_assert_pstr_eq(path_within(repo.common_dir, root), layouts[_i].common_dir);
	AUTO(mem) char *id = git_repo_head(&repo);
	ck_assert_pstr_eq(id, born ? buf_str(&head) : NULL);
}

/* The keys, a line each; false if the text is not valid. */
static bool list_keys(const char *text, struct buf *out)
{
	AUTO(git_config) struct git_config config = { 0 };
	bool valid = git_config_parse(text, strlen(text), &config);
	for (size_t i = 0; i < config.count; i++)
		buf_printf(out, "%s\n", config.settings[i].key);
	return valid;
}

TEST(a_config_has_the_keys_that_git_reads)
{
	static const char *const pieces[] = {
		"[core]",   "[Remote \"a\\\"B\"]",
		"[a.B]",    "\n",
		"\n",	    "\r\n",
		"\nkey = ", "\nPager=",
		"\n\tbare", " ",
		"\t",	    "\"x\"",
		"\"",	    "\\\n",
		"\\n",	    "\\",
		"#",	    ";",
		"word",	    "=",
	};
	const char *root = unit_scratch();
	AUTO(mem) char *path = path_join(root, "config");
	int valid = 0;
	for (int round = 0; round < 150; round++) {
		AUTO(buf) struct buf text = { 0 }, ours = { 0 }, theirs = { 0 };
		buf_add_str(&text, round % 8 ? "[s]\nk = " : "\xef\xbb\xbf[s]k=");
		for (size_t n = unit_random(10); n-- > 0;)
			buf_add_str(&text, pieces[unit_random(COUNT(pieces))]);
		FILE *file = fopen(path, "w");
		fputs(text.data, file);
		fclose(file);
		bool accepted = run(root, "git config -f config --list --name-only", &theirs);
		ck_assert_msg(list_keys(text.data, &ours) == accepted, "%s", text.data);
		ck_assert_msg(!accepted || str_eq(buf_str(&ours), buf_str(&theirs)), "%s",
			      text.data);
		valid += accepted;
	}
	ck_assert_int_gt(valid, 50);
}

TEST(a_written_setting_reads_back)
{
	struct git_setting setting = { .key = "url.a \"b\\.c.insteadof",
				       .value = " x;\"y\"\\\n# " };
	AUTO(buf) struct buf text = { 0 };
	AUTO(git_config) struct git_config config = { 0 };
	git_setting_write(&setting, &text);
	ck_assert(git_config_parse(text.data, text.size, &config));
	ck_assert_uint_eq(config.count, 1);
	ck_assert_str_eq(config.settings[0].key, setting.key);
	ck_assert_str_eq(config.settings[0].value, setting.value);
}

static const struct {
	char *key, *value;
	bool inert;
} settings[] = {
	{ "branch.fix/a.b.merge", "refs/heads/main", true },
	{ "remote.origin.url", "ssh://git@[::1]/app", true },
	{ "remote.origin.fetch", "+refs/heads/*:refs/remotes/origin/*", true },
	{ "submodule.lib.update", "rebase", true },
	{ "core.bare", NULL, true },
	{ ".sectionless", "!a", true },
	{ "remote.origin.url", "ext::sh -c true", false },
	{ "remote.origin.uploadpack", "true", false },
	{ "submodule.lib.update", "!true", false },
	{ "core.fsmonitor", "true", false },
	{ "core.hookspath", "hooks", false },
	{ "alias.st", "status", false },
	{ "include.path", "more", false },
	{ "filter.user.name", "true", false },
	{ "some.futurekey", "1", false },
};

TEST_ROWS(only_known_settings_are_inert, COUNT(settings))
{
	struct git_setting setting = { .key = settings[_i].key, .value = settings[_i].value };
	ck_assert_int_eq(git_setting_is_inert(&setting), settings[_i].inert);
}
