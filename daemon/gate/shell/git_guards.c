/* The guards on Git commands, and the authorization to write Git's metadata. */
#include "daemon/gate/shell/git_guards.h"

#include "common/path.h"
#include "daemon/gate/git_repo.h"
#include "daemon/gate/shell/command_rules.h"
#include "daemon/gate/shell/git_line.h"
#include "daemon/gate/shell/identity.h"
#include "daemon/gate/shell/programs.h"
#include "daemon/gate/verdict.h"

#include <limits.h>
#include <strings.h>

#define PERMISSION "git_metadata"

static const char split_advice[] =
	"Git's metadata is writable only for a line of Git commands and inert ones such as cd, "
	"echo and tail, and `%.200s` is neither: split the line, and run the Git commands in a "
	"call of their own.";

/* Where the command finds its repository; not absolute if that cannot be told. */
static char *directory_of(const struct run *run, const struct git_line *git)
{
	char *directory = xstrdup(run->place.directories[0]);
	for (size_t i = 0; i < git->global.flag_count; i++) {
		const struct flag *f = &git->global.flags[i];
		if (f->letter == 'C' && f->value.text && strnlen(directory, PATH_MAX) < PATH_MAX)
			free(TAKE(directory, path_clean(directory, f->value.text)));
	}
	bool redirected = OPTION(&git->global, NULL, "git-dir");
	for (size_t i = 0; i < run->assignments.count; i++)
		redirected |= str_after(run->assignments.items[i].text, "GIT_DIR=") != NULL;
	if (redirected || strchr(directory, *HOLE) || strlen(directory) >= PATH_MAX)
		*directory = 0;
	return directory;
}

/* NULL if HEAD is what the caller last saw; otherwise why the command may not run. */
static const char *why_stale(const char *directory, const char *expected)
{
	if (!expected)
		return "It rewrites history, so it needs expectedGitHead (for `zuno exec`, "
		       "--expected-git-head): the full object id that `git rev-parse HEAD` prints.";
	AUTO(git_repo) struct git_repo repo = { 0 };
	if (*directory != '/' || !git_repo_find(directory, &repo))
		return "It rewrites history, and its repository cannot be told, so expectedGitHead "
		       "cannot be checked. Run it in the repository's own directory.";
	AUTO(mem) char *head = git_repo_head(&repo);
	if (head && strcasecmp(head, expected) == 0)
		return NULL;
	return "It rewrites history, and expectedGitHead is not the full object id of HEAD. Look at "
	       "the history again before you retry.";
}

static void note_write(struct git_guards *guards, const struct gate *g, const struct run *run,
		       const char *piece, bool needed)
{
	*PUSH(guards->writes, guards->write_count) =
		(struct git_write){ xstrdup(piece), xstrdup(command_always(run)),
				    &command_rule(g->rules, PERMISSION, run).matched->rule };
	if (needed && !guards->needy)
		guards->needy = xstrdup(piece);
}

void git_guards_see_stranger(struct git_guards *guards, const char *piece)
{
	if (!guards->stranger)
		guards->stranger = xstrdup(piece);
}

void git_guards_see_run(struct git_guards *guards, const struct gate *g,
			const struct shell_line *line, const struct run *run, struct verdict *v)
{
	bool is_git = str_eq(run->program, "git");
	if (!guards->stranger && !(is_git ? identity_is_genuine(run) : programs_only_reads(run)))
		git_guards_see_stranger(guards, run->written);
	if (!is_git)
		return;
	struct git_line git = git_line_read(run->arena, args_from(run->args, 1));
	if (git.effect == GIT_READS)
		return;
	const char *piece = run->written;
	AUTO(mem) char *directory = directory_of(run, &git);
	const char *stale = git.rewrites && v->action != ACTION_DENY
				    ? why_stale(directory, line->expected_git_head)
				    : NULL;
	if (stale)
		verdict_add_guard(v, g, ACTION_DENY, "shell", piece, stale);
	if (git.forces_blindly)
		verdict_add_guard(
			v, g, ACTION_DENY, "shell", piece,
			"A force push needs --force-with-lease=<ref>:<full object id>, and no --force, "
			"--mirror or +refspec, so that it replaces only what you have seen.");
	if (git.loses)
		verdict_add_loss(v, g, piece, git.loses);
	/* A repository in /tmp is not protected, and can be written without the authorization. */
	bool scratch = path_within(directory, "/tmp") && !path_within(directory, g->worktree);
	if (git.effect >= GIT_MAY_WRITE_METADATA)
		note_write(guards, g, run, piece,
			   git.effect == GIT_WRITES_METADATA && !scratch && !run->guessed);
}

void git_guards_conclude(const struct git_guards *guards, const struct gate *g, struct verdict *v)
{
	/* A person who confirms the line afresh need not be asked twice. */
	bool confirmed = verdict_needs_human(v);
	for (const struct git_write *w = guards->writes; w < guards->writes + guards->write_count;
	     w++) {
		if (confirmed && w->rule->action == ACTION_ASK)
			verdict_add_guard(v, g, ACTION_ASK, "shell", w->piece,
					  "It writes Git's metadata.");
		else
			verdict_add_rule(v, g, w->rule, PERMISSION, w->piece, w->always);
	}
	if (guards->needy && !g->native && g->read_only) {
		verdict_add_guard(v, g, ACTION_DENY, PERMISSION, guards->needy,
				  "The agent or sandbox mode is read-only.");
	} else if (guards->needy && !g->native && guards->stranger) {
		AUTO(mem) char *why = xformat(split_advice, guards->stranger);
		verdict_add_guard(v, g, ACTION_DENY, PERMISSION, guards->needy, why);
	}
	v->git_metadata = guards->write_count && !guards->stranger && !g->read_only &&
			  v->action != ACTION_DENY;
}

void drop_git_guards(struct git_guards *guards)
{
	for (size_t i = 0; i < guards->write_count; i++) {
		free(guards->writes[i].piece);
		free(guards->writes[i].always);
	}
	free(guards->writes);
	free(guards->needy);
	free(guards->stranger);
}
