/* Judging a command line: each thing that it would do meets the rules and the guards. */
#include "daemon/permission/shell/judge.h"

#include "common/path.h"
#include "daemon/format/bash/spelling.h"
#include "daemon/format/budget.h"
#include "daemon/permission/path_rules.h"
#include "daemon/permission/shell/command_rules.h"
#include "daemon/permission/shell/git/guards.h"
#include "daemon/permission/shell/git/settings.h"
#include "daemon/permission/shell/identity.h"
#include "daemon/permission/shell/loading.h"
#include "daemon/permission/shell/programs.h"
#include "daemon/permission/shell/risk.h"
#include "daemon/permission/shell/unprotected.h"
#include "daemon/permission/shell/walk.h"
#include "daemon/permission/verdict.h"

#include <sys/stat.h>

enum { FILE_COST = 96 };

struct judge {
	const struct gate *gate;
	const struct shell_line *line;
	struct verdict *verdict;
	struct lookups lookups;
	struct git_guards git;
	struct unprotected unprotected;
	bool saw_command;
	bool confirming; /* the current piece already needs a person */
};

/* Takes in a piece that may write. With no sandbox behind it, the gate is all that keeps a
 * read-only agent from doing so. */
static void judge_read_only(struct judge *j, const char *piece)
{
	if (j->gate->read_only && j->gate->native)
		verdict_add_guard(
			j->verdict, j->gate, ACTION_ASK, "shell", piece,
			"The agent is read-only, no sandbox enforces that, and this is not known to only read.");
}

/* `hidden` is an ask or deny that the unknown part of a piece could turn out to match, so the piece
 * is asked about. allow_all skips asks, and a deny must hold in every mode, so there it is denied.
 */
static void judge_hidden(struct judge *j, const struct rule *hidden, const char *piece,
			 const char *since)
{
	if (!hidden)
		return;
	bool nobody_to_ask = j->gate->mode == PERMISSION_ALLOW_ALL && hidden->action == ACTION_DENY;
	static const char format[] = "It cannot be read beforehand, since %s, and a command that a "
				     "rule names could hide in it; spell it out.";
	AUTO(mem) char *why = xformat(format, since);
	verdict_add(j->verdict, j->gate,
		    &(struct finding){ nobody_to_ask ? ACTION_DENY : ACTION_ASK, "shell", piece,
				       hidden, why, .always = NULL });
}

/* A line of assignments alone matters only if one of them reaches later commands. */
static bool is_command(const struct judge *j, const struct run *run)
{
	for (size_t i = 0; i < run->assignments.count && !run->args.count; i++) {
		const char *text = run->assignments.items[i].text;
		if (identity_depends_on(text) ||
		    env_get(&j->gate->invocation->env,
			    arena_copy(run->arena, text, spelling_name_size(text))))
			return true;
	}
	return run->args.count;
}

static void judge_rules(struct judge *j, const struct run *run)
{
	struct command_ruling ruling = command_rule(j->gate->rules, "shell", run);
	const struct rule *rule = &ruling.matched->rule;
	bool allows = rule->action == ACTION_ALLOW;
	bool counts = run->basis == BASIS_PLAIN || !(allows || ruling.matched->catch_all);
	j->saw_command |= counts;
	if (counts && !(allows && j->verdict->reason && !ruling.hidden))
		verdict_add_rule(j->verdict, j->gate, rule, "shell", run->written,
				 rule->action == ACTION_ASK ? command_always(run) : NULL);
	if (run->basis != BASIS_GUESSED)
		judge_hidden(j, ruling.hidden, run->written,
			     "part of it is known only when it runs");
}

static void judge_path_rule(struct judge *j, const char *permission, const struct target *t,
			    bool asks, bool loads)
{
	struct path_subject path = { t->named, t->resolved, "", S_ISDIR(t->mode), true };
	const struct rule_entry *entry = path_rule(j->gate, permission, &path);
	asks &= !loads || entry->origin != ORIGIN_BUILT_IN;
	if (entry->catch_all || entry->rule.action < (asks ? ACTION_ASK : ACTION_DENY))
		return;
	AUTO(mem) char *shown = xstrdup(t->resolved);
	for (char *hole = shown; (hole = strchr(hole, *HOLE));)
		*hole = '*';
	verdict_add_rule(j->verdict, j->gate, &entry->rule, permission, shown,
			 pattern_is_literal(shown) ? shown : NULL);
}

/* `/api/users` is more likely a route or a pattern than a file, unless there is an /api. */
static bool is_plausible(struct judge *j, struct arena *a, const struct target *t)
{
	const char *top = arena_copy(a, t->resolved, 1 + strcspn(t->resolved + 1, "/"));
	return !j->lookups.left || target_of(a, &j->lookups, "/", top, false).mode;
}

static bool is_exempt(const struct gate *g, const char *path, bool is_directory)
{
	return path_is_exempt(g, path, is_directory, risk_is_system_path(g, path));
}

static void judge_external(struct judge *j, const struct run *run, const struct operand *file,
			   const struct target *t)
{
	const char *path = t->resolved;
	if (run->basis != BASIS_PLAIN || *path != '/' || is_exempt(j->gate, path, S_ISDIR(t->mode)))
		return;
	if (str_eq(path, "/") ? !file->recursive
			      : file->access == ACCESS_MAYBE && !is_plausible(j, run->arena, t))
		return;
	/* Of a path with an unknown part, the directory before that part is known. */
	size_t known = strcspn(path, file->arg.glob ? HOLE "*?[" : HOLE);
	if (path[known]) {
		path = arena_copy(run->arena, path, known);
		if (str_eq(path, "/") ||
		    (str_ends(path, "/") && path_is_exempt(j->gate, path, true, false)))
			return;
	}
	path_judge_external(j->gate, path, S_ISDIR(t->mode), j->verdict);
}

/* Whether it could destroy anything at all: no guess narrows it down, and no sandbox does. */
static bool is_unbounded(const struct judge *j, const struct run *run, const struct operand *file,
			 const struct target *t)
{
	return j->gate->native && !run->refined && risk_is_unknown(file, t) &&
	       (*file->arg.text == *HOLE || run->place.count == 1);
}

static void judge_risk(struct judge *j, const struct run *run, const struct operand *file,
		       const struct target *t)
{
	struct risk risk = risk_of(j->gate, file, t);
	AUTO(mem) char *lost = unprotected_loss(&j->unprotected, j->gate, run, file, t);
	const char *loss = risk.level == RISK_LOSES_WORK ? risk.what : lost;
	if (!loss && is_unbounded(j, run, file, t))
		loss = "a tree that cannot be told beforehand, with no sandbox around it";
	if (risk.level == RISK_CATASTROPHIC)
		verdict_add_catastrophe(j->verdict, j->gate, run->written, risk.what);
	else if (loss && !TAKE(j->confirming, true))
		verdict_add_loss(j->verdict, j->gate, run->written, loss);
}

/* After a `cd` that may have failed, a path may lead to several places. In all but the likeliest,
 * only a deny and the risk gate count, so that ordinary lines are not asked about. */
static void judge_target(struct judge *j, const struct run *run, const struct operand *file,
			 const struct target *t, bool likely)
{
	bool changes = file->access >= ACCESS_CHANGE;
	/* A title such as "Ignore .env" is a file's name only if there is such a file. */
	bool is_prose = file->access == ACCESS_MAYBE && !t->mode && j->lookups.left &&
			strchr(path_name(file->arg.text), ' ');
	bool sees_content = file->access != ACCESS_LOOK && !S_ISDIR(t->mode) && !is_prose;
	judge_risk(j, run, file, t);
	if (sees_content)
		path_note_secret_file(t->resolved, j->verdict);
	if (!changes || file->access == ACCESS_MOVE)
		judge_path_rule(j, "read", t, likely && sees_content,
				loading_is(j->line->text, run, file->access, t->resolved));
	if (changes)
		judge_path_rule(j, "edit", t, likely, false);
	if (likely)
		judge_external(j, run, file, t);
}

/* The caller has paid for the file as written. Other places and matches are paid for here. */
static void judge_file(struct judge *j, const struct run *run, const struct operand *file)
{
	size_t places = *file->arg.text == '/' || !j->lookups.left ? 1 : run->place.count;
	for (size_t i = 0; i < places && j->verdict->action != ACTION_DENY; i++) {
		AUTO(arena) struct arena a = { 0 };
		struct targets all = targets_of(&a, &j->lookups, run->place.directories[i], file);
		budget_spend(run->budget, (all.count - (i == 0)) * FILE_COST);
		for (size_t t = 0; t < all.count; t++)
			judge_target(j, run, file, &all.items[t], i == 0);
	}
}

static void judge_on_run(void *data, const struct run *run)
{
	struct judge *j = data;
	if (j->verdict->rule_action == ACTION_DENY || !is_command(j, run))
		return;
	j->confirming = false;
	judge_rules(j, run);
	struct operands files = programs_operands(run);
	if (!budget_spend(run->budget, files.count * FILE_COST))
		return;
	for (size_t i = 0; i < files.count && *run->budget; i++)
		judge_file(j, run, &files.items[i]);
	git_guards_see_run(&j->git, j->gate, j->line, run, j->verdict);
	if (j->gate->read_only && !programs_only_reads(run))
		judge_read_only(j, run->written);
}

static void judge_on_redirect(void *data, const struct run *within, const struct operand *file)
{
	struct judge *j = data;
	const char *name = file->arg.text;
	if (!*name || file->arg.process ||
	    among_patterns("/dev/null /dev/stdout /dev/stderr /dev/fd/?", name))
		return;
	budget_spend(within->budget, FILE_COST);
	judge_file(j, within, file);
	if (file->access == ACCESS_READ)
		return;
	const char *piece = within->written;
	j->git.earlier.work_exposed = true;
	judge_read_only(j, piece);
	for (size_t i = 0; i < within->place.count && !j->git.outsider; i++) {
		struct target t = target_of(within->arena, &j->lookups,
					    within->place.directories[i], name, true);
		if (file->arg.glob || !j->lookups.left || strchr(t.resolved, *HOLE) ||
		    strstr(t.resolved, ".git/") || str_ends(t.resolved, ".git"))
			git_guards_see_outsider(&j->git, piece);
	}
}

static void judge_on_unreadable(void *data, const char *piece, const char *why)
{
	struct judge *j = data;
	AUTO(arena) struct arena a = { 0 };
	struct arg anything = arg_unknown;
	struct run run = { &a, .args = { &anything, 1 }, .program = anything.text,
			   .budget = &(size_t){ SIZE_MAX }, .written = HOLE };
	struct command_ruling ruling = command_rule(j->gate->rules, "shell", &run);
	verdict_add_rule(j->verdict, j->gate, &ruling.matched->rule, "shell", piece, NULL);
	judge_hidden(j, ruling.hidden, piece, why);
	j->git.earlier.work_exposed = true;
	git_guards_see_outsider(&j->git, piece);
	judge_read_only(j, piece);
}

static void judge_on_download_run(void *data, const char *piece)
{
	struct judge *j = data;
	if (!TAKE(j->confirming, true))
		verdict_add(
			j->verdict, j->gate,
			&(struct finding){
				ACTION_ASK, "shell", piece, .human_only = true,
				.why = "It runs downloaded code unseen, so a person must confirm it." });
}

static void judge_on_fork_bomb(void *data, const char *piece)
{
	struct judge *j = data;
	verdict_add_catastrophe(j->verdict, j->gate, piece, "the machine, being a fork bomb");
}

static void judge_line(const struct gate *g, const struct shell_line *line, struct verdict *v)
{
	static const struct walk_ops ops = { judge_on_run, judge_on_redirect, judge_on_unreadable,
					     judge_on_download_run, judge_on_fork_bomb };
	const struct invocation *invocation = g->invocation;
	struct judge j = { g, line, v, .lookups = { invocation->directory, LOOKUPS_MAX },
			   .unprotected.paths = line->unprotected };
	AUTO(git_settings) struct git_settings settings = { .invocation = invocation };
	struct walk_start start = { line->text,		 line->directory,  invocation->dirs.home,
				    g->worktree,	 &invocation->env, &settings,
				    line->foreign_syntax };
	if (!walk_line(&start, &ops, &j))
		verdict_add_guard(
			v, g, ACTION_DENY, "shell", line->text,
			"It is too long, has too many parts, nests too deeply or expands too far to be judged; put it in a script file.");
	if (line->foreign_syntax)
		judge_on_unreadable(&j, line->text, "it is not for a shell like bash");
	if (!j.saw_command)
		verdict_add_rule(v, g, ruleset_find_name(g->rules, "shell", line->text), "shell",
				 line->text, NULL);
	if (!is_exempt(g, line->directory, true))
		path_judge_external(g, line->directory, true, v);
	v->git_metadata = false;
	if (v->action != ACTION_DENY)
		git_guards_conclude(&j.git, g, v);
	if (line->git_facts)
		line->git_facts->line_edits_files = j.git.earlier.work_exposed;
	verdict_add_side_effect(v, g, "shell", line->text);
	drop_git_guards(&j.git);
}

void gate_judge_shell(const struct gate *g, const struct shell_line *line, struct verdict *v)
{
	bool git_metadata = true;
	for (; g; g = v->action == ACTION_DENY ? NULL : g->parent) {
		judge_line(g, line, v);
		git_metadata &= v->git_metadata;
	}
	v->git_metadata = git_metadata;
}

const char *shell_program(const struct config *c)
{
	return config_str(c, "shell") ?: "bash";
}

bool shell_is_foreign(const struct config *c)
{
	return !among("bash sh dash", path_name(shell_program(c)));
}
