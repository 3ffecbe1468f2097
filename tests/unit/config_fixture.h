/* A scratch user and repository, for the suites that load configuration. */
#pragma once

#include "tests/unit/unit.h"

#include "common/file.h"
#include "common/mem.h"
#include "common/path.h"
#include "daemon/authority/contract.h"
#include "daemon/config/trust.h"

#include <stdio.h>

#define GLOBAL "../.config/zuno/zuno.json"

/* The workspace is HOME/project, which is also the current directory. */
static struct invocation user;
static struct config *config;
static struct err error;

/* So that JSON in tests needs no escapes, `'` stands for `"`. The caller frees the result. */
static inline char *quoted(const char *text)
{
	char *copy = xstrdup(text);
	for (char *at = copy; (at = strchr(at, '\''));)
		*at = '"';
	return copy;
}

static inline void put(const char *name, const char *text)
{
	AUTO(mem) char *here = getcwd(NULL, 0);
	AUTO(mem) char *path = path_clean(here, name);
	AUTO(mem) char *directory = path_parent(path);
	AUTO(mem) char *content = quoted(text);
	ck_assert(file_make_dirs(directory, 0700, &error));
	FILE *file = fopen(path, "we");
	ck_assert(file && fputs(content, file) >= 0 && fclose(file) == 0);
}

/* Makes a directory, relative to the repository, the workspace. */
static inline void work_in(const char *directory)
{
	AUTO(mem) char *here = getcwd(NULL, 0);
	free(user.directory);
	user.directory = path_clean(here, directory);
	ck_assert(file_make_dirs(user.directory, 0700, &error));
}

static inline void set_up(void)
{
	const char *home = unit_scratch();
	ck_assert_int_eq(chdir(home), 0);
	put("project/.git/HEAD", "");
	ck_assert_int_eq(chdir("project"), 0);
	env_set(&user.env, "HOME", home);
	dirs_init(&user.dirs, &user.env);
	work_in(".");
}

static inline void load(void)
{
	drop_config(&config);
	ck_assert_msg(config_load(&user, &config, &error), "%s", error.msg);
}

static inline void expect_error(const char *part)
{
	AUTO(mem) char *wanted = quoted(part);
	drop_config(&config);
	ck_assert_msg(!config_load(&user, &config, &error), "loaded; wanted: %s", wanted);
	ck_assert_int_eq(error.kind, ERR_CONFIG);
	ck_assert_msg(strstr(error.msg, wanted), "%s", error.msg);
}

static inline void expect_json(json_object *value, const char *json)
{
	AUTO(mem) char *wanted = quoted(json);
	ck_assert_str_eq(json_text(value, NULL), wanted);
}

/* Loads anew. An absent value is `null`. */
static inline void expect_value(const char *key, const char *json)
{
	load();
	expect_json(config_get(config, key), json);
}

static inline bool warns(const char *part)
{
	STRV_EACH (warning, config_warnings(config))
		if (strstr(warning, part))
			return true;
	return false;
}

static inline void trust(void)
{
	AUTO(json) json_object *report = NULL;
	ck_assert_msg(trust_grant(&user, NULL, &report, &error), "%s", error.msg);
	ck_assert(json_flag(report, "trusted"));
}
