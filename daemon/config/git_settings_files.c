/* The settings that Git would see in a repository. */
#include "daemon/config/git_settings_files.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/format/budget.h"

#include <fnmatch.h>

enum {
	DEPTH_MAX = 10 /* Git's own bound on nested includes */,
	FILE_COST = 1024,
	SETTING_COST = 32
};

struct reading {
	struct git_layers layers;
	const char *home;
	struct strv files; /* that have been read */
	size_t *budget;
};

static bool is_include(const struct git_setting *s)
{
	return s->value && *s->value &&
	       (str_eq(s->key, "include.path") || fnmatch("includeif.*.path", s->key, 0) == 0);
}

static void read_file(struct reading *r, const char *path, int depth)
{
	if (!budget_spend(r->budget, FILE_COST) || depth > DEPTH_MAX || strv_has(&r->files, path))
		return;
	strv_add(&r->files, path);
	AUTO(git_config) struct git_config own = { 0 };
	budget_spend(r->budget, git_config_read(path, &own));
	budget_spend(r->budget, own.count * SETTING_COST);
	struct git_config *all = &r->layers.config;
	for (size_t n = 0; n < own.count && *r->budget; n++) {
		struct git_setting s = TAKE(own.settings[n], (struct git_setting){ 0 });
		*PUSH(all->settings, all->count) = s;
		if (!is_include(&s))
			continue;
		AUTO(mem) char *directory = path_parent(path);
		AUTO(mem) char *included = path_expand(directory, r->home, s.value);
		strv_add_once(&r->layers.sources, included);
		read_file(r, included, depth + 1);
	}
}

static void read_in(struct reading *r, const char *directory, const char *name, bool is_source)
{
	AUTO(mem) char *path = path_clean(directory, name);
	if (is_source)
		strv_add_once(&r->layers.sources, path);
	read_file(r, path, 0);
}

struct git_layers git_layers_read(const struct git_repo *repo, const struct invocation *i,
				  size_t *budget)
{
	struct reading r = { .home = i->dirs.home, .budget = budget };
	const char *global = env_get(&i->env, "GIT_CONFIG_GLOBAL");
	read_file(&r, "/etc/gitconfig", 0);
	if (i->dirs.config)
		read_in(&r, i->dirs.config, "../git/config", true);
	read_in(&r, i->dirs.home, ".gitconfig", true);
	if (global)
		read_in(&r, i->directory, global, true);
	if (repo) {
		read_in(&r, repo->common_dir, "config", false);
		read_in(&r, repo->git_dir, "config.worktree", false);
	}
	drop_strv(&r.files);
	return r.layers;
}

void drop_git_layers(struct git_layers *l)
{
	drop_git_config(&l->config);
	drop_strv(&l->sources);
}
