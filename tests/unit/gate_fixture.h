/* A gate over a scratch home and workspace, with rules given as JSON. */
#pragma once

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/permission/rules.h"
#include "daemon/permission/shell/judge.h"
#include "tests/unit/unit.h"

#include <stdio.h>

struct fixture {
	struct invocation invocation;
	struct ruleset *rules;
	struct gate gate;
};

static inline void fixture_write(const char *directory, const char *name, const char *text)
{
	AUTO(mem) char *path = path_join(directory, name);
	AUTO(mem) char *parent = path_parent(path);
	struct err e;
	ck_assert(file_make_dirs(parent, 0700, &e));
	FILE *file = fopen(path, "we");
	ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

/* `rules` is as permission.rules; `!` before a permission makes its rules managed ones. */
static inline void fixture_use(struct fixture *f, json_object *rules, const char *mode)
{
	AUTO(mem) struct config_rule *list = NULL;
	size_t count = 0;
	json_object_object_foreach (rules, key, patterns) {
		int standing = *key == '!' ? RULE_MANAGED : RULE_TRUSTED;
		json_object_object_foreach (patterns, pattern, action)
			*PUSH(list, count) =
				(struct config_rule){ key + (standing != RULE_TRUSTED), pattern,
						      json_object_get_string(action), "test",
						      standing };
	}
	drop_ruleset(&f->rules);
	f->gate.rules = f->rules = ruleset_new(list, count, NULL, 0, f->invocation.dirs.home);
	f->gate.mode = str_eq(mode, "strict")	   ? PERMISSION_STRICT
		       : str_eq(mode, "allow_all") ? PERMISSION_ALLOW_ALL
						   : PERMISSION_STANDARD;
}

static inline void fixture_rules(struct fixture *f, const char *rules, const char *mode)
{
	AUTO(json) json_object *parsed = json_tokener_parse(rules);
	ck_assert_msg(parsed, "bad rules: %s", rules);
	fixture_use(f, parsed, mode);
}

static inline void fixture_init(struct fixture *f)
{
	const char *root = unit_scratch();
	f->invocation.directory = path_join(root, "home/src/app");
	f->invocation.dirs.home = path_join(root, "home");
	env_set(&f->invocation.env, "PATH", "/usr/bin");
	env_set(&f->invocation.env, "CHECK", "rm -rf ~");
	fixture_write(f->invocation.directory, "src/main.c", "");
	f->gate =
		(struct gate){ .invocation = &f->invocation, .worktree = f->invocation.directory };
	fixture_rules(f, "{}", "standard");
}

static inline void drop_fixture(struct fixture *f)
{
	drop_ruleset(&f->rules);
	drop_strv(&f->invocation.env);
	free(f->invocation.directory);
	free(f->invocation.dirs.home);
}

static inline struct verdict fixture_shell(const struct fixture *f, const char *text)
{
	struct verdict v = { 0 };
	gate_judge_shell(&f->gate,
			 &(struct shell_line){ .text = text, .directory = f->invocation.directory },
			 &v);
	return v;
}
