/* What Git's configuration files add to a Git command line. */
#include "daemon/permission/shell/git/settings.h"

#include "daemon/config/git_settings_files.h"
#include "daemon/format/budget.h"

#include <stdarg.h>
#include <stdio.h>
#include <strings.h>

enum { KEY_MAX = 1024, LOOKUP_COST = 32 };

struct git_view {
	struct git_view *next;
	char *directory;
	char *branch; /* NULL if none is checked out */
	struct git_layers layers;
};

void drop_git_settings(struct git_settings *s)
{
	while (s->views) {
		struct git_view *view = TAKE(s->views, s->views->next);
		drop_git_layers(&view->layers);
		free(view->directory);
		free(view->branch);
		free(view);
	}
}

/* A repository that cannot be told is taken for the workspace's. */
static const struct git_view *view_of(const struct run *run, const struct git_line *git)
{
	static const struct git_view empty;
	struct git_settings *s = run->git_settings;
	if (!budget_spend(run->budget, LOOKUP_COST + git->global.flag_count))
		return &empty;
	AUTO(mem) char *named = git_line_directory(git, run);
	const char *directory = *named == '/' ? named : s->invocation->directory;
	for (const struct git_view *view = s->views; view && budget_spend(run->budget, 1);
	     view = view->next)
		if (str_eq(view->directory, directory))
			return view;
	budget_spend(run->budget, LOOKUP_COST * strlen(directory));
	AUTO(git_repo) struct git_repo repo = { 0 };
	bool found = git_repo_find(directory, &repo);
	struct git_view *view = NEW(struct git_view);
	*view = (struct git_view){
		s->views, xstrdup(directory), found ? git_repo_branch(&repo) : NULL,
		git_layers_read(found ? &repo : NULL, s->invocation, run->budget)
	};
	return s->views = view;
}

/* A subsection's case is ignored too, which can only find more. */
static bool is_key(const char *wanted, const char *key, size_t size)
{
	const char *hole = strchr(wanted, *HOLE);
	if (!hole)
		return strlen(wanted) == size && strncasecmp(wanted, key, size) == 0;
	size_t head = hole - wanted, tail = strlen(strrchr(wanted, *HOLE) + 1);
	return size >= head + tail && strncasecmp(wanted, key, head) == 0 &&
	       strncasecmp(wanted + strlen(wanted) - tail, key + size - tail, tail) == 0;
}

struct args git_settings_all(const struct run *run, const struct git_line *git, const char *format,
			     ...)
{
	char wanted[KEY_MAX];
	va_list parts;
	va_start(parts, format);
	vsnprintf(wanted, sizeof(wanted), format, parts);
	va_end(parts);

	struct args values = { 0 };
	const struct git_config *config = &view_of(run, git)->layers.config;
	for (size_t i = 0; i < config->count && budget_spend(run->budget, 1); i++) {
		const struct git_setting *s = &config->settings[i];
		if (is_key(wanted, s->key, strlen(s->key)) &&
		    budget_spend(run->budget, strlen(s->value ?: "")))
			args_add(run->arena, &values, arg_of(s->value ?: "true"));
	}
	EACH_OPTION (f, &git->global, "c", NULL) {
		const char *end = f->value.text ? strchrnul(f->value.text, '=') : NULL;
		if (end && is_key(wanted, f->value.text, end - f->value.text))
			args_add(run->arena, &values, arg_of(*end ? end + 1 : "true"));
	}
	return values;
}

static const char *last_of(struct args values)
{
	return values.count ? values.items[values.count - 1].text : NULL;
}

#define LAST(...) last_of(git_settings_all(run, git, __VA_ARGS__))

static const char *push_remote(const struct run *run, const struct git_line *git)
{
	if (git->options.operands.count)
		return options_operand(&git->options, 0);
	const struct flag *repo = OPTION(&git->options, NULL, "repo");
	if (repo && repo->value.text)
		return repo->value.text;
	const char *branch = view_of(run, git)->branch ?: "";
	const char *remote = LAST("branch.%s.pushremote", branch) ?: LAST("remote.pushdefault");
	return remote ?: LAST("branch.%s.remote", branch) ?: "origin";
}

/* A name without a colon is looked up among the configured refspecs, and takes on their `+`. */
static bool maps(const char *refspec, const char *name, struct arena *a)
{
	static const char *const prefixes[] = { "", "refs/", "refs/heads/", "refs/tags/" };
	if (strchr(name, ':') || among("HEAD @", name))
		return false;
	struct pattern source = pattern_of(refspec, strcspn(refspec, ":"));
	for (size_t i = 0; i < COUNT(prefixes); i++) {
		const char *ref = ARENA_FORMAT(a, "%s%s", prefixes[i], name);
		if (pattern_could_match(&source, ref, strlen(ref)))
			return true;
	}
	return false;
}

bool git_settings_force_push(const struct run *run, const struct git_line *git)
{
	const char *remote = push_remote(run, git);
	struct args mirrors = git_settings_all(run, git, "remote.%s.mirror", remote);
	/* Of a remote that is not known, the values are those of every remote. */
	for (size_t i = strchr(remote, *HOLE) ? 0 : mirrors.count - 1; i < mirrors.count; i++)
		if (git_is_true(mirrors.items[i].text))
			return true;
	if (OPTION(&git->options, "d", "delete all branches"))
		return false;
	struct args names = args_from(git->options.operands, 1);
	struct args refspecs = git_settings_all(run, git, "remote.%s.push", remote);
	for (size_t r = 0; r < refspecs.count; r++) {
		const char *forced = str_after(refspecs.items[r].text, "+");
		if (forced && !names.count && !OPTION(&git->options, NULL, "tags"))
			return true;
		for (size_t n = 0; forced && n < names.count; n++)
			if (!budget_spend(run->budget, LOOKUP_COST + strlen(names.items[n].text)) ||
			    maps(forced, names.items[n].text, run->arena))
				return true;
	}
	return false;
}

bool git_settings_rebase_pull(const struct run *run, const struct git_line *git)
{
	const char *branch = view_of(run, git)->branch ?: "";
	const char *rebase = LAST("branch.%s.rebase", branch) ?: LAST("pull.rebase");
	return rebase && git_is_true(rebase);
}
