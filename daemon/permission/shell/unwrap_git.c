/* What a Git command line tells Git to start. */
#include "daemon/permission/shell/unwrap.h"

#include "common/buf.h"
#include "daemon/permission/shell/git/settings.h"

#include <ctype.h>
#include <strings.h>

enum { MEANINGS_MAX = 4 };

/* Settings that name code, in lower case. */
static const char naming_code[] =
	"core.editor core.pager core.sshcommand core.fsmonitor core.hookspath core.askpass "
	"include*.path sequence.editor diff.external pager.* filter.* *.textconv *.cmd *.command "
	"*.driver *.program";

static struct start *add_guess(struct unwrap *u, const char *script)
{
	struct start *start = unwrap_add_script(u, arg_of(script));
	start->basis = BASIS_GUESSED;
	return start;
}

/* Git splits an alias into words at blanks, minding quotes and backslashes, and expands nothing. */
static void add_alias_words(struct arena *a, const char *at, struct args *out)
{
	while (*(at += strspn(at, " \t\n"))) {
		AUTO(buf) struct buf word = { 0 };
		for (char quote = 0; *at && (quote || !strchr(" \t\n", *at)); at++) {
			if (quote ? *at == quote : *at == '"' || *at == '\'') {
				quote = quote ? 0 : *at;
				continue;
			}
			at += *at == '\\' && quote != '\'' && at[1];
			buf_add_char(&word, *at);
		}
		args_add(a, out, arg_of(arena_copy(a, buf_str(&word), word.size)));
	}
}

static void unwrap_git_alias(struct unwrap *u, const struct git_line *git, const char *meaning)
{
	struct args rest = args_from(git->global.operands, 1), all = { 0 };
	if (*meaning == '!') {
		const char *script =
			ARENA_FORMAT(u->arena, "%s%s", meaning + 1, rest.count ? " \"$@\"" : "");
		AUTO(mem) char *directory = git_line_directory(git, u->run);
		struct start *start = add_guess(u, script);
		start->args = rest;
		start->directory = *directory ? arena_take(u->arena, TAKE(directory, NULL)) : HOLE;
		return;
	}
	for (const struct arg *arg = u->run->args.items; arg < git->global.operands.items; arg++)
		args_add(u->arena, &all, *arg);
	add_alias_words(u->arena, meaning, &all);
	for (size_t i = 0; i < rest.count; i++)
		args_add(u->arena, &all, rest.items[i]);
	unwrap_add_command(u, all)->basis = BASIS_IMPLIED;
}

/* Which of several definitions holds can depend on an include's condition. */
static void unwrap_git_aliases(struct unwrap *u, const struct git_line *git)
{
	if (!*git->verb || strchr(git->verb, *HOLE) || git_is_verb(git->verb))
		return;
	struct args meanings = git_settings_all(u->run, git, "alias.%s", git->verb);
	for (size_t i = 0; i < meanings.count && i < MEANINGS_MAX; i++)
		unwrap_git_alias(u, git, meanings.items[meanings.count - 1 - i].text);
}

static void unwrap_setting(struct unwrap *u, const struct flag *setting)
{
	const char *text = setting->value.text, *equals = strchrnul(text, '=');
	const char *value = equals + (*equals == '=');
	char *key = arena_copy(u->arena, text, equals - text);
	for (char *c = key; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	bool alias = str_after(key, "alias."), by_shell = *value == '!';
	if (!alias && !by_shell && !among_patterns(naming_code, key) && *key != *HOLE)
		return;
	if (!setting->letter || *key == *HOLE)
		unwrap_add(u, START_UNCLEAR);
	else if (!alias && !str_eq(value, "/dev/null"))
		add_guess(u, value + by_shell);
}

/* What follows the options at the start of a list. */
static struct args after_options(struct unwrap *u, struct args args)
{
	return options_read(u->arena, args, (struct option_set){ 0 }, true).operands;
}

void unwrap_git(struct unwrap *u)
{
	struct git_line git = git_line_read(u->arena, args_from(u->run->args, 1));
	for (size_t i = 0; i < git.global.flag_count; i++) {
		const struct flag *f = &git.global.flags[i];
		if (f->value.text && flag_is(f, (struct option_set){ "c", "config-env" }))
			unwrap_setting(u, f);
		else if (f->value.text && flag_is(f, (struct option_set){ NULL, "exec-path" }))
			unwrap_add(u, START_UNCLEAR);
	}
	unwrap_git_aliases(u, &git);
	/* The same line may go on to use an alias that it defines. */
	size_t key = str_eq(options_operand(&git.options, 0), "set");
	const char *meaning = options_operand(&git.options, key + 1);
	if (str_eq(git.verb, "config") && git.effect != GIT_READS && *meaning &&
	    strncasecmp(options_operand(&git.options, key), "alias.", strlen("alias.")) == 0)
		add_guess(u, *meaning == '!' ? meaning + 1
					     : ARENA_FORMAT(u->arena, "git %s", meaning));
	const char *letter = among("rebase difftool", git.verb) ? "x" : NULL;
	EACH_OPTION (f, &git.options, letter,
		     "exec extcmd upload-pack receive-pack tree-filter index-filter")
		if (f->value.text)
			add_guess(u, f->value.text);
	if (among("submodule bisect", git.verb) &&
	    among("foreach run", options_operand(&git.options, 0))) {
		struct args action = after_options(u, args_from(git.global.operands, 1));
		unwrap_add_joined(u, after_options(u, args_from(action, 1)))->basis = BASIS_GUESSED;
	}
}

/* git-push, from Git's own directory, is `git push`. */
void unwrap_dashed_git(struct unwrap *u)
{
	const char *verb = u->run->program + strlen("git-");
	if (git_is_verb(verb))
		add_guess(u, ARENA_FORMAT(u->arena, "git %s \"$@\"", verb))->args =
			args_from(u->run->args, 1);
}

/* hub passes Git's verbs on to Git. */
void unwrap_hub(struct unwrap *u)
{
	if (git_is_verb(options_operand(&u->options, 0)))
		unwrap_add_command(u, unwrap_renamed(u, u->run->args, "git"))->basis =
			BASIS_IMPLIED;
}
