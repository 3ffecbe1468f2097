/* What a Git command line tells Git to start. */
#include "daemon/permission/shell/opening.h"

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

static struct start *add_guess(struct opening *o, const char *script)
{
	struct start *start = opening_add_script(o, arg_of(script));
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

static void open_git_alias(struct opening *o, const struct git_line *git, const char *meaning)
{
	struct args rest = args_from(git->global.operands, 1), all = { 0 };
	if (*meaning == '!') {
		const char *script =
			ARENA_FORMAT(o->arena, "%s%s", meaning + 1, rest.count ? " \"$@\"" : "");
		AUTO(mem) char *directory = git_line_directory(git, o->run);
		struct start *start = add_guess(o, script);
		start->args = rest;
		start->directory = *directory ? arena_take(o->arena, TAKE(directory, NULL)) : HOLE;
		return;
	}
	for (const struct arg *arg = o->run->args.items; arg < git->global.operands.items; arg++)
		args_add(o->arena, &all, *arg);
	add_alias_words(o->arena, meaning, &all);
	for (size_t i = 0; i < rest.count; i++)
		args_add(o->arena, &all, rest.items[i]);
	opening_add_command(o, all)->basis = BASIS_IMPLIED;
}

/* Which of several definitions holds can depend on an include's condition. */
static void open_git_aliases(struct opening *o, const struct git_line *git)
{
	if (!*git->verb || strchr(git->verb, *HOLE) || git_is_verb(git->verb))
		return;
	struct args meanings = git_settings_all(o->run, git, "alias.%s", git->verb);
	for (size_t i = 0; i < meanings.count && i < MEANINGS_MAX; i++)
		open_git_alias(o, git, meanings.items[meanings.count - 1 - i].text);
}

static void open_setting(struct opening *o, const struct flag *setting)
{
	const char *text = setting->value.text, *equals = strchrnul(text, '=');
	const char *value = equals + (*equals == '=');
	char *key = arena_copy(o->arena, text, equals - text);
	for (char *c = key; *c; c++)
		*c = (char)tolower((unsigned char)*c);
	bool alias = str_after(key, "alias."), by_shell = *value == '!';
	if (!alias && !by_shell && !among_patterns(naming_code, key) && *key != *HOLE)
		return;
	if (!setting->letter || *key == *HOLE)
		opening_add(o, START_UNCLEAR);
	else if (!alias && !str_eq(value, "/dev/null"))
		add_guess(o, value + by_shell);
}

/* What follows the options at the start of a list. */
static struct args after_options(struct opening *o, struct args args)
{
	return options_read(o->arena, args, (struct option_set){ 0 }, true).operands;
}

void open_git(struct opening *o)
{
	struct git_line git = git_line_read(o->arena, args_from(o->run->args, 1));
	for (size_t i = 0; i < git.global.flag_count; i++) {
		const struct flag *f = &git.global.flags[i];
		if (f->value.text && flag_is(f, (struct option_set){ "c", "config-env" }))
			open_setting(o, f);
		else if (f->value.text && flag_is(f, (struct option_set){ NULL, "exec-path" }))
			opening_add(o, START_UNCLEAR);
	}
	open_git_aliases(o, &git);
	/* The same line may go on to use an alias that it defines. */
	size_t key = str_eq(options_operand(&git.options, 0), "set");
	const char *meaning = options_operand(&git.options, key + 1);
	if (str_eq(git.verb, "config") && git.effect != GIT_READS && *meaning &&
	    strncasecmp(options_operand(&git.options, key), "alias.", strlen("alias.")) == 0)
		add_guess(o, *meaning == '!' ? meaning + 1
					     : ARENA_FORMAT(o->arena, "git %s", meaning));
	const char *letter = among("rebase difftool", git.verb) ? "x" : NULL;
	EACH_OPTION (f, &git.options, letter,
		     "exec extcmd upload-pack receive-pack tree-filter index-filter")
		if (f->value.text)
			add_guess(o, f->value.text);
	if (among("submodule bisect", git.verb) &&
	    among("foreach run", options_operand(&git.options, 0))) {
		struct args action = after_options(o, args_from(git.global.operands, 1));
		opening_add_joined(o, after_options(o, args_from(action, 1)))->basis =
			BASIS_GUESSED;
	}
}

/* git-push, from Git's own directory, is `git push`. */
void open_dashed_git(struct opening *o)
{
	const char *verb = o->run->program + strlen("git-");
	if (git_is_verb(verb))
		add_guess(o, ARENA_FORMAT(o->arena, "git %s \"$@\"", verb))->args =
			args_from(o->run->args, 1);
}

/* hub passes Git's verbs on to Git. */
void open_hub(struct opening *o)
{
	if (git_is_verb(options_operand(&o->options, 0)))
		opening_add_command(o, opening_renamed(o, o->run->args, "git"))->basis =
			BASIS_IMPLIED;
}
