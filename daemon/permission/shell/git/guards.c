/* The guards on Git commands, and the authorization to write Git's metadata. */
#include "daemon/permission/shell/git/guards.h"

#include "common/path.h"
#include "daemon/format/budget.h"
#include "daemon/format/git/repo.h"
#include "daemon/permission/shell/command_rules.h"
#include "daemon/permission/shell/git/settings.h"
#include "daemon/permission/shell/identity.h"
#include "daemon/permission/shell/programs.h"
#include "daemon/permission/verdict.h"

#include <strings.h>

#define PERMISSION "git_metadata"

enum { WRITE_COST = 128, HEAD_COST = 16384 };

static const char split_advice[] =
	"Git's metadata is writable only for a line of Git commands and inert ones such as cd, "
	"echo and tail, and `%.200s` is neither: split the line, and run the Git commands in a "
	"call of their own.";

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

static bool pull_rebases(const struct run *run, const struct git_line *git)
{
	if (!str_eq(git->verb, "pull") || git->dry ||
	    OPTION(&git->options, "r", "rebase no-rebase"))
		return false;
	const struct flag *forward = OPTION(&git->options, NULL, "ff-only no-ff");
	return !(forward && str_after(forward->name, "ff-")) && git_settings_rebase_pull(run, git);
}

/* NULL unless the command could replace on a remote what the caller has not seen. */
static const char *why_forced(const struct run *run, const struct git_line *git)
{
	if (git->forces_blindly)
		return "A force push needs --force-with-lease=<ref>:<full object id>, and no --force, "
		       "--mirror, +refspec or deletion before it, so that it replaces only what you "
		       "have seen.";
	if (str_eq(git->verb, "push") && !git->dry && git_settings_force_push(run, git))
		return "Git's configuration makes this a force push, by remote.<name>.mirror or a + in "
		       "remote.<name>.push. Push <source>:<destination> to a remote that is no mirror, "
		       "with --force-with-lease=<ref>:<full object id> if it must be forced.";
	return NULL;
}

static void note_write(struct git_guards *guards, const struct gate *g, const struct run *run,
		       const char *piece, bool needed)
{
	*PUSH(guards->writes, guards->write_count) =
		(struct git_write){ xstrdup(piece), xstrdup(command_always(run)),
				    &command_rule(g->rules, PERMISSION, run).matched->rule };
	if (needed && !guards->first_writer)
		guards->first_writer = xstrdup(piece);
}

void git_guards_see_outsider(struct git_guards *guards, const char *piece)
{
	if (!guards->outsider)
		guards->outsider = xstrdup(piece);
}

void git_guards_see_run(struct git_guards *guards, const struct gate *g,
			const struct shell_line *line, const struct run *run, struct verdict *v)
{
	bool is_git = str_eq(run->program, "git");
	if (!guards->outsider && !(is_git ? identity_is_genuine(run) : programs_only_reads(run)))
		git_guards_see_outsider(guards, run->written);
	if (!is_git) {
		git_changes_see_other(&guards->earlier, run);
		return;
	}
	struct git_line git = git_line_read(run->arena, args_from(run->args, 1));
	if (git.effect == GIT_READS || !budget_spend(run->budget, WRITE_COST))
		return;
	const char *piece = run->written;
	AUTO(mem) char *directory = git_line_directory(&git, run);
	if (!git.dry)
		git_refs_see(&guards->deleted, &git);
	git.rewrites |= pull_rebases(run, &git);
	const char *stale =
		git.rewrites && v->action != ACTION_DENY && budget_spend(run->budget, HEAD_COST)
			? why_stale(directory, line->expected_git_head)
			: NULL;
	if (stale)
		verdict_add_guard(v, g, ACTION_DENY, "shell", piece, stale);
	const char *forced = why_forced(run, &git);
	if (forced)
		verdict_add_guard(v, g, ACTION_DENY, "shell", piece, forced);
	git_forecast_judge(&guards->earlier, g, line->git_facts, run, &git, v);
	/* A repository in /tmp is not protected, and can be written without the authorization. */
	bool scratch = path_within(directory, "/tmp") && !path_within(directory, g->worktree);
	if (git.effect >= GIT_MAY_WRITE_METADATA)
		note_write(guards, g, run, piece,
			   git.effect == GIT_WRITES_METADATA && !scratch &&
				   run->basis != BASIS_GUESSED);
}

/* The sandbox opens Git's metadata to a whole line or not at all, and whatever runs in that line
 * could plant a hook there. So the authorization is given only where every piece is the real Git or
 * known to only read, and a line that needs it beside anything else is refused, with the way out.
 */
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
	if (guards->first_writer && !g->native && g->read_only) {
		verdict_add_guard(v, g, ACTION_DENY, PERMISSION, guards->first_writer,
				  "The agent or sandbox mode is read-only.");
	} else if (guards->first_writer && !g->native && guards->outsider) {
		AUTO(mem) char *why = xformat(split_advice, guards->outsider);
		verdict_add_guard(v, g, ACTION_DENY, PERMISSION, guards->first_writer, why);
	}
	v->git_metadata = guards->write_count && !guards->outsider && !g->read_only &&
			  v->action != ACTION_DENY;
}

void drop_git_guards(struct git_guards *guards)
{
	for (size_t i = 0; i < guards->write_count; i++) {
		free(guards->writes[i].piece);
		free(guards->writes[i].always);
	}
	free(guards->writes);
	drop_git_refs(&guards->deleted);
	drop_git_changes(&guards->earlier);
	free(guards->first_writer);
	free(guards->outsider);
}
