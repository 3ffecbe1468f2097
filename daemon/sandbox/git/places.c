/* The places from which the user's own Git will take what it runs. */
#include "daemon/sandbox/git/places.h"

#include "common/mem.h"
#include "common/path.h"
#include "daemon/config/git_settings_files.h"

#include <dirent.h>
#include <fnmatch.h>

enum { DEPTH_MAX = 10 }; /* of submodules */

static void add_hooks(struct git_places *p, const char *directory)
{
	if (strv_has(&p->sources, directory))
		return;
	strv_add(&p->sources, directory);
	/* Husky points Git at .husky/_, whose scripts run their namesakes one level up. */
	if (str_ends(directory, "/.husky/_"))
		strv_push(&p->sources, path_parent(directory));
	DIR *hooks = opendir(directory);
	for (struct dirent *hook; hooks && (hook = readdir(hooks));)
		if (hook->d_type == DT_LNK || hook->d_type == DT_UNKNOWN)
			strv_push(&p->sources, path_join(directory, hook->d_name));
	if (hooks)
		closedir(hooks);
}

/* The user's own files may be links into a workspace of dotfiles. */
static void add_configured(struct git_places *p, const struct git_repo *repo,
			   const struct invocation *i)
{
	AUTO(git_layers) struct git_layers layers = git_layers_read(repo, i, &(size_t){ SIZE_MAX });
	STRV_EACH (source, &layers.sources)
		strv_add_once(&p->sources, source);
	for (size_t n = 0; n < layers.config.count; n++) {
		const struct git_setting *s = &layers.config.settings[n];
		if (!s->value || !*s->value || !str_eq(s->key, "core.hookspath"))
			continue;
		AUTO(mem) char *hooks = path_expand(repo->worktree, i->dirs.home, s->value);
		add_hooks(p, hooks);
	}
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

	AUTO(mem) char *hooks = path_join(repo->common_dir, "hooks");
	add_hooks(p, hooks);
	add_configured(p, repo, i);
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
