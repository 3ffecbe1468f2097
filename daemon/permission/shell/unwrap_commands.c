/* What the wrappers start that simply go on to a command. */
#include "daemon/permission/shell/unwrap.h"

/* A longer list after `--` is one of files. */
enum { DASHED_WORDS_MAX = 256 };

/* Whether there is an option that gives a script, which is then added. */
static bool unwrap_script_option(struct unwrap *u)
{
	const struct flag *script = options_find(&u->options, u->wrapper->script);
	if (script && script->value.text)
		unwrap_add_script(u, script->value);
	return script;
}

void unwrap_command(struct unwrap *u)
{
	struct args operands = u->options.operands, rest = args_from(operands, u->wrapper->skips);
	if (rest.count < operands.count && operands.items->splits)
		unwrap_add(u, START_UNCLEAR);
	if (rest.count > 1 && among("-c --command", rest.items->text))
		unwrap_add_script(u, rest.items[1]);
	else if (!unwrap_script_option(u) && rest.count)
		unwrap_add_command(u, args_from(rest, str_eq(rest.items->text, "--")));
}

static bool is_assignment(const struct arg *arg)
{
	return arg->text[strcspn(arg->text, "=" HOLE)] == '=';
}

/* env and sudo: assignments, and then a command. */
void unwrap_environment(struct unwrap *u)
{
	bool dash = str_eq(options_operand(&u->options, 0), "-");
	struct args rest = args_from(u->options.operands, dash), assignments = { rest.items, 0 };
	const struct flag *split = options_find(&u->options, u->wrapper->script);
	if (split && split->value.text) {
		const char *text = ARENA_FORMAT(u->arena, "env %s \"$@\"", split->value.text);
		unwrap_add_script(u, arg_of(text))->args = rest;
		return;
	}
	bool unclear = false;
	for (; rest.count && is_assignment(rest.items); rest = args_from(rest, 1)) {
		unclear |= rest.items->splits;
		assignments.count++;
	}
	if (unclear)
		unwrap_add(u, START_UNCLEAR);
	if (rest.count)
		unwrap_add_command(u, rest)->assignments = assignments;
	else if (u->wrapper->kind != WRAPPER_PLAIN && OPTION(&u->options, "si", "shell login"))
		unwrap_add_script(u, *u->input);
}

void unwrap_user_shell(struct unwrap *u)
{
	if (OPTION(&u->options, "u", "user")) {
		unwrap_command(u);
		return;
	}
	u->options = run_options(u->run, u->wrapper->valued, false);
	if (!unwrap_script_option(u))
		unwrap_add_script(u, *u->input);
}

void unwrap_joined(struct unwrap *u)
{
	struct args words = args_from(u->options.operands, u->wrapper->skips);
	if (words.count)
		unwrap_add_joined(u, words);
}

/* Each operand is a script, wherever it stands among the options. */
void unwrap_scripts(struct unwrap *u)
{
	u->options = run_options(u->run, u->wrapper->valued, false);
	for (size_t i = 0; i < u->options.operands.count; i++)
		unwrap_add_script(u, u->options.operands.items[i])->basis = BASIS_IMPLIED;
}

/* Only an option names what is run, wherever it stands. */
void unwrap_option(struct unwrap *u)
{
	u->options = run_options(u->run, u->wrapper->valued, false);
	unwrap_script_option(u);
}

void unwrap_input(struct unwrap *u)
{
	unwrap_add_script(u, *u->input);
}

/* tmux takes one word for a script and several for a command. Keys are typed into some shell. */
void unwrap_terminal(struct unwrap *u)
{
	struct args words = u->options.operands;
	while (words.count && among("Enter C-m", words.items[words.count - 1].text))
		words.count--;
	if (words.count)
		(words.count > 1 ? unwrap_add_command(u, words) : unwrap_add_joined(u, words))
			->basis = BASIS_IMPLIED;
}

void unwrap_marked(struct unwrap *u)
{
	struct args command = unwrap_words_after(u, u->wrapper->marks);
	if (command.count)
		unwrap_add_command(u, command);
}

/* Tools that lend a command an environment, secrets or a toolchain mostly take it after `--`. */
void unwrap_dashed(struct unwrap *u)
{
	struct args command = unwrap_words_after(u, "--");
	if (command.count && command.count < DASHED_WORDS_MAX && *command.items->text != '-' &&
	    command.items != u->options.operands.items)
		unwrap_add_command(u, command)->basis = BASIS_GUESSED;
}

/* `hash -p` gives a program another name. */
void unwrap_hash(struct unwrap *u)
{
	if (OPTION(&u->options, "p", NULL))
		unwrap_add(u, START_UNCLEAR);
}

/* `npx jest`: rules that name the inner command reach it, but it needs no allow of its own. */
void unwrap_runner(struct unwrap *u)
{
	struct args command = args_from(u->options.operands, u->wrapper->skips);
	if (unwrap_script_option(u) || !command.count)
		return;
	command = args_from(command, str_eq(command.items->text, "--"));
	if (command.count && str_eq(command.items->text, "-")) {
		unwrap_add(u, START_PROGRAM)->script = *u->input;
		return;
	}
	/* `npx tool@1.2` runs `tool`. */
	const char *name = command.count ? command.items->text : "";
	const char *version = *name ? strchr(name + 1, '@') : NULL;
	if (version)
		command = unwrap_renamed(u, command, arena_copy(u->arena, name, version - name));
	unwrap_add_command(u, command)->basis = BASIS_IMPLIED;
}

/* Of the programs named dotenv, some take `run` before the command. */
void unwrap_dotenv(struct unwrap *u)
{
	if (str_eq(options_operand(&u->options, 0), "run"))
		unwrap_skip_verb(u);
	unwrap_manager(u);
}

/* Its options and operands are too many to know, so what follows `--` counts as well. */
void unwrap_manager(struct unwrap *u)
{
	unwrap_runner(u);
	unwrap_dashed(u);
}
