/* What the wrappers start that simply go on to a command. */
#include "daemon/permission/shell/opening.h"

/* A longer list after `--` is one of files. */
enum { DASHED_WORDS_MAX = 256 };

/* Whether there is an option that gives a script, which is then added. */
static bool open_script_option(struct opening *o)
{
	const struct flag *script = options_find(&o->options, o->wrapper->script);
	if (script && script->value.text)
		opening_add_script(o, script->value);
	return script;
}

void open_command(struct opening *o)
{
	struct args operands = o->options.operands, rest = args_from(operands, o->wrapper->skips);
	if (rest.count < operands.count && operands.items->splits)
		opening_add(o, START_UNCLEAR);
	if (rest.count > 1 && among("-c --command", rest.items->text))
		opening_add_script(o, rest.items[1]);
	else if (!open_script_option(o) && rest.count)
		opening_add_command(o, args_from(rest, str_eq(rest.items->text, "--")));
}

static bool is_assignment(const struct arg *arg)
{
	return arg->text[strcspn(arg->text, "=" HOLE)] == '=';
}

/* env and sudo: assignments, and then a command. */
void open_environment(struct opening *o)
{
	bool dash = str_eq(options_operand(&o->options, 0), "-");
	struct args rest = args_from(o->options.operands, dash), assignments = { rest.items, 0 };
	const struct flag *split = options_find(&o->options, o->wrapper->script);
	if (split && split->value.text) {
		const char *text = ARENA_FORMAT(o->arena, "env %s \"$@\"", split->value.text);
		opening_add_script(o, arg_of(text))->args = rest;
		return;
	}
	bool unclear = false;
	for (; rest.count && is_assignment(rest.items); rest = args_from(rest, 1)) {
		unclear |= rest.items->splits;
		assignments.count++;
	}
	if (unclear)
		opening_add(o, START_UNCLEAR);
	if (rest.count)
		opening_add_command(o, rest)->assignments = assignments;
	else if (o->wrapper->kind != WRAPPER_PLAIN && OPTION(&o->options, "si", "shell login"))
		opening_add_script(o, *o->input);
}

void open_user_shell(struct opening *o)
{
	if (OPTION(&o->options, "u", "user")) {
		open_command(o);
		return;
	}
	o->options = run_options(o->run, o->wrapper->valued, false);
	if (!open_script_option(o))
		opening_add_script(o, *o->input);
}

void open_joined(struct opening *o)
{
	struct args words = args_from(o->options.operands, o->wrapper->skips);
	if (words.count)
		opening_add_joined(o, words);
}

/* Each operand is a script, wherever it stands among the options. */
void open_scripts(struct opening *o)
{
	o->options = run_options(o->run, o->wrapper->valued, false);
	for (size_t i = 0; i < o->options.operands.count; i++)
		opening_add_script(o, o->options.operands.items[i])->basis = BASIS_IMPLIED;
}

/* Only an option names what is run, wherever it stands. */
void open_option(struct opening *o)
{
	o->options = run_options(o->run, o->wrapper->valued, false);
	open_script_option(o);
}

void open_input(struct opening *o)
{
	opening_add_script(o, *o->input);
}

/* tmux takes one word for a script and several for a command. Keys are typed into some shell. */
void open_terminal(struct opening *o)
{
	struct args words = o->options.operands;
	while (words.count && among("Enter C-m", words.items[words.count - 1].text))
		words.count--;
	if (words.count)
		(words.count > 1 ? opening_add_command(o, words) : opening_add_joined(o, words))
			->basis = BASIS_IMPLIED;
}

void open_marked(struct opening *o)
{
	struct args command = opening_words_after(o, o->wrapper->marks);
	if (command.count)
		opening_add_command(o, command);
}

/* Tools that lend a command an environment, secrets or a toolchain mostly take it after `--`. */
void open_dashed(struct opening *o)
{
	struct args command = opening_words_after(o, "--");
	if (command.count && command.count < DASHED_WORDS_MAX && *command.items->text != '-' &&
	    command.items != o->options.operands.items)
		opening_add_command(o, command)->basis = BASIS_GUESSED;
}

/* `hash -p` gives a program another name. */
void open_hash(struct opening *o)
{
	if (OPTION(&o->options, "p", NULL))
		opening_add(o, START_UNCLEAR);
}

/* `npx jest`: rules that name the inner command reach it, but it needs no allow of its own. */
void open_runner(struct opening *o)
{
	struct args command = args_from(o->options.operands, o->wrapper->skips);
	if (open_script_option(o) || !command.count)
		return;
	command = args_from(command, str_eq(command.items->text, "--"));
	if (command.count && str_eq(command.items->text, "-")) {
		opening_add(o, START_PROGRAM)->script = *o->input;
		return;
	}
	/* `npx tool@1.2` runs `tool`. */
	const char *name = command.count ? command.items->text : "";
	const char *version = *name ? strchr(name + 1, '@') : NULL;
	if (version)
		command = opening_renamed(o, command, arena_copy(o->arena, name, version - name));
	opening_add_command(o, command)->basis = BASIS_IMPLIED;
}

/* Of the programs named dotenv, some take `run` before the command. */
void open_dotenv(struct opening *o)
{
	if (str_eq(options_operand(&o->options, 0), "run"))
		opening_skip_verb(o);
	open_manager(o);
}

/* Its options and operands are too many to know, so what follows `--` counts as well. */
void open_manager(struct opening *o)
{
	open_runner(o);
	open_dashed(o);
}
