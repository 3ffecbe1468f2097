/* What shells, interpreters and the builtins that take a script start. */
#include "daemon/permission/shell/opening.h"

#include "daemon/format/bash/powershell.h"

#include <strings.h>

static bool names_input(const char *file)
{
	return among("- /dev/stdin /dev/fd/0 /proc/self/fd/0", file);
}

/* A script file is a program like any other, unless it is a pipe. */
static void open_file(struct opening *o, struct args args)
{
	const struct arg *file = args.items;
	if (!args.count || names_input(file->text)) {
		opening_add_script(o, *o->input)->args = args_from(args, 1);
		return;
	}
	if (among_patterns("/dev/* /proc/*", file->text)) {
		opening_add_script(o, arg_unknown)->script.downloaded = file->downloaded;
		return;
	}
	o->starts.nothing_else = false;
	if (!strchr(file->text, '/'))
		args = opening_renamed(o, args, ARENA_FORMAT(o->arena, "./%s", file->text));
	if (arg_is_known(args.items))
		opening_add_command(o, args)->basis = BASIS_IMPLIED;
}

void open_source(struct opening *o)
{
	if (o->options.operands.count)
		open_file(o, o->options.operands);
}

/* A shell's options may also start with `+`, and -o takes the next word wherever it stands. */
void open_shell(struct opening *o)
{
	struct args rest = args_from(o->run->args, 1);
	bool command = false, from_input = false;
	while (rest.count && (*rest.items->text == '-' || *rest.items->text == '+')) {
		const char *option = rest.items->text;
		size_t taken = 1 + among("--rcfile --init-file", option);
		for (const char *c = option + 1; option[1] != '-' && *c; c++) {
			command |= *c == 'c' || *c == *HOLE;
			from_input |= *c == 's';
			taken += *c == 'o' || *c == 'O';
		}
		if (among("--version --help", option))
			return;
		rest = args_from(rest, taken);
		if (among("- --", option))
			break;
	}
	if (!command && rest.count && *rest.items->text == *HOLE && rest.items->splits)
		opening_add(o, START_UNCLEAR);
	if (command && rest.count) {
		struct start *start = opening_add_script(o, rest.items[0]);
		start->name = rest.count > 1 ? rest.items[1].text : NULL;
		start->args = args_from(rest, 2);
	} else if (from_input) {
		opening_add_script(o, *o->input)->args = rest;
	} else if (!command) {
		open_file(o, rest);
	}
}

/* Read as bash, its script is only a guess. */
void open_foreign_shell(struct opening *o)
{
	open_shell(o);
	if (o->starts.count && o->starts.items[0].kind == START_SCRIPT) {
		o->starts.items[0].basis = BASIS_GUESSED;
		opening_add(o, START_UNCLEAR);
	}
}

static bool abbreviates(const char *word, const char *option)
{
	return strlen(word) > 1 && strncasecmp(word, option, strlen(word)) == 0;
}

/* All the words after -Command are the script. With no such option and no file, stdin is. */
void open_powershell(struct opening *o)
{
	struct args rest = args_from(o->run->args, 1);
	for (; rest.count && !abbreviates(rest.items->text, "-command"); rest = args_from(rest, 1))
		if (abbreviates(rest.items->text, "-file") || str_ends(rest.items->text, ".ps1") ||
		    abbreviates(rest.items->text, "-version"))
			return;
	rest = args_from(rest, 1);
	struct start *start = rest.count && !names_input(rest.items->text)
				      ? opening_add_joined(o, rest)
				      : opening_add_script(o, *o->input);
	start->script.text = powershell_as_bash(o->arena, start->script.text);
	start->basis = BASIS_GUESSED;
	opening_add(o, START_UNCLEAR);
}

void open_eval(struct opening *o)
{
	struct args words = args_from(o->run->args, 1);
	opening_add_joined(o, args_from(words, words.count && str_eq(words.items->text, "--")));
}

void open_trap(struct opening *o)
{
	if (o->options.operands.count > 1 && !str_eq(options_operand(&o->options, 0), "-"))
		opening_add_script(o, o->options.operands.items[0])->posix = false;
}

void open_alias(struct opening *o)
{
	for (size_t i = 0; i < o->options.operands.count; i++) {
		const char *equals = strchr(options_operand(&o->options, i), '=');
		if (equals)
			opening_add_script(o, arg_of(equals + 1))->basis = BASIS_GUESSED;
	}
	if (o->starts.count)
		opening_add(o, START_UNCLEAR);
}

void open_interpreter(struct opening *o)
{
	if (str_eq(o->run->program, "deno") && str_eq(options_operand(&o->options, 0), "run"))
		opening_skip_verb(o);
	struct args operands = o->options.operands;
	const struct flag *code = options_find(&o->options, o->wrapper->script);
	const struct flag *module = OPTION(&o->options, "m", NULL);
	if (module && module->value.text && str_after(o->run->program, "python")) {
		/* The module's own options were read as the interpreter's. */
		struct args rest = o->run->args;
		while (rest.count && rest.items->source != module->value.source)
			rest = args_from(rest, 1);
		opening_add_command(o, opening_renamed(o, rest, module->value.text))->basis =
			BASIS_IMPLIED;
	} else if (code && code->value.text) {
		opening_add(o, START_PROGRAM)->script = code->value;
	} else if (operands.count && operands.items->process) {
		opening_add(o, START_PROGRAM)->script = operands.items[0];
	} else if (!operands.count || names_input(operands.items->text)) {
		opening_add(o, START_PROGRAM)->script = *o->input;
	}
}
