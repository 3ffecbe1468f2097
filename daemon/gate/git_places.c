/* The places from which the user's own Git will take what it runs. */
#include "daemon/gate/git_places.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/gate/git_config.h"

#include <dirent.h>
#include <fnmatch.h>

/* Git's own bound on nested includes; submodules get the same. */
enum { DEPTH_MAX = 10 };

struct search {
	struct git_places *places;
	const struct invocation *invocation;
	const struct git_repo *repo;
	struct strv files; /* configuration files that have been read */
};

static void add_hooks(struct search *s, const char *directory)
{
	if (strv_has(&s->places->sources, directory))
		return;
	strv_add(&s->places->sources, directory);
	/* Husky points Git at .husky/_, whose scripts run their namesakes one level up. */
	if (str_ends(directory, "/.husky/_"))
		strv_push(&s->places->sources, path_parent(directory));
	DIR *hooks = opendir(directory);
	for (struct dirent *hook; hooks && (hook = readdir(hooks));)
		if (hook->d_type == DT_LNK || hook->d_type == DT_UNKNOWN)
			strv_push(&s->places->sources, path_join(directory, hook->d_name));
	if (hooks)
		closedir(hooks);
}

/* A conditional include counts whatever its condition, which may come true later. */
static void add_config(struct search *s, const char *path, int depth)
{
	if (depth > DEPTH_MAX || strv_has(&s->files, path))
		return;
	strv_add(&s->files, path);
	AUTO(git_config) struct git_config config = { 0 };
	git_config_read(path, &config);
	const char *home = s->invocation->dirs.home;
	for (const struct git_setting *at = config.settings; at < config.settings + config.count;
	     at++) {
		if (!at->value || !*at->value)
			continue;
		if (str_eq(at->key, "core.hookspath")) {
			AUTO(mem) char *hooks = path_expand(s->repo->worktree, home, at->value);
			add_hooks(s, hooks);
		} else if (str_eq(at->key, "include.path") ||
			   fnmatch("includeif.*.path", at->key, 0) == 0) {
			AUTO(mem) char *directory = path_parent(path);
			AUTO(mem) char *included = path_expand(directory, home, at->value);
			strv_add_once(&s->places->sources, included);
			add_config(s, included, depth + 1);
		}
	}
}

static void add_config_in(struct search *s, const char *directory, const char *name, bool is_source)
{
	AUTO(mem) char *path = path_clean(directory, name);
	if (is_source)
		strv_add_once(&s->places->sources, path);
	add_config(s, path, 0);
}

/* The user's own files may be links into a workspace of dotfiles. */
static void add_user_configs(struct search *s)
{
	const struct invocation *i = s->invocation;
	const char *global = env_get(&i->env, "GIT_CONFIG_GLOBAL");
	add_config(s, "/etc/gitconfig", 0);
	add_config_in(s, i->dirs.config, "../git/config", true);
	add_config_in(s, i->dirs.home, ".gitconfig", true);
	if (global)
		add_config_in(s, i->directory, global, true);
}

static void add_repo(struct git_places *p, const struct git_repo *repo, const struct invocation *i,
		     int depth);

static void add_submodules(struct git_places *p, const char *worktree, const struct invocation *i,
			   int depth)
{
	AUTO(mem) char *path = path_join(worktree, ".gitmodules");
	AUTO(git_config) struct git_config list = { 0 };
	git_config_read(path, &list);
	for (size_t n = 0; n < list.count; n++) {
		if (!list.settings[n].value ||
		    fnmatch("submodule.*.path", list.settings[n].key, 0) != 0)
			continue;
		/* Commands can write this list, so it may lead nowhere but down. */
		AUTO(mem) char *named = path_join(worktree, list.settings[n].value);
		AUTO(mem) char *real = realpath(named, NULL);
		AUTO(git_repo) struct git_repo repo = { 0 };
		if (real && path_within(real, worktree) && git_repo_at(real, &repo))
			add_repo(p, &repo, i, depth + 1);
	}
}

static void add_repo(struct git_places *p, const struct git_repo *repo, const struct invocation *i,
		     int depth)
{
	if (depth > DEPTH_MAX || strv_has(&p->worktrees, repo->worktree))
		return;
	strv_add(&p->worktrees, repo->worktree);
	strv_push(&p->markers, path_join(repo->worktree, ".git"));
	if (!depth) {
		strv_add_once(&p->stores, repo->common_dir);
		if (!path_within(repo->git_dir, repo->common_dir))
			strv_add_once(&p->stores, repo->git_dir);
	}

	struct search s = { .places = p, .invocation = i, .repo = repo };
	AUTO(mem) char *hooks = path_join(repo->common_dir, "hooks");
	add_hooks(&s, hooks);
	add_user_configs(&s);
	add_config_in(&s, repo->common_dir, "config", false);
	add_config_in(&s, repo->git_dir, "config.worktree", false);
	drop_strv(&s.files);
	add_submodules(p, repo->worktree, i, depth);
}

void git_places_add(struct git_places *p, const char *directory, const struct invocation *i)
{
	AUTO(git_repo) struct git_repo repo = { 0 };
	if (git_repo_find(directory, &repo))
		add_repo(p, &repo, i, 0);
}

void drop_git_places(struct git_places *p)
{
	drop_strv(&p->worktrees);
	drop_strv(&p->stores);
	drop_strv(&p->markers);
	drop_strv(&p->sources);
}
