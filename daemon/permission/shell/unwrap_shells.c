/* What shells, interpreters and the builtins that take a script start. */
#include "daemon/permission/shell/unwrap.h"

#include "daemon/format/bash/powershell.h"

#include <strings.h>

static bool names_input(const char *file)
{
	return among("- /dev/stdin /dev/fd/0 /proc/self/fd/0", file);
}

/* A script file is a program like any other, unless it is a pipe. */
static void unwrap_file(struct unwrap *u, struct args args)
{
	const struct arg *file = args.items;
	if (!args.count || names_input(file->text)) {
		unwrap_add_script(u, *u->input)->args = args_from(args, 1);
		return;
	}
	if (among_patterns("/dev/* /proc/*", file->text)) {
		unwrap_add_script(u, arg_unknown)->script.downloaded = file->downloaded;
		return;
	}
	u->starts.nothing_else = false;
	if (!strchr(file->text, '/'))
		args = unwrap_renamed(u, args, ARENA_FORMAT(u->arena, "./%s", file->text));
	if (arg_is_known(args.items))
		unwrap_add_command(u, args)->basis = BASIS_IMPLIED;
}

void unwrap_source(struct unwrap *u)
{
	if (u->options.operands.count)
		unwrap_file(u, u->options.operands);
}

/* A shell's options may also start with `+`, and -o takes the next word wherever it stands. */
void unwrap_shell(struct unwrap *u)
{
	struct args rest = args_from(u->run->args, 1);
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
		unwrap_add(u, START_UNCLEAR);
	if (command && rest.count) {
		struct start *start = unwrap_add_script(u, rest.items[0]);
		start->name = rest.count > 1 ? rest.items[1].text : NULL;
		start->args = args_from(rest, 2);
	} else if (from_input) {
		unwrap_add_script(u, *u->input)->args = rest;
	} else if (!command) {
		unwrap_file(u, rest);
	}
}

/* Read as bash, its script is only a guess. */
void unwrap_foreign_shell(struct unwrap *u)
{
	unwrap_shell(u);
	if (u->starts.count && u->starts.items[0].kind == START_SCRIPT) {
		u->starts.items[0].basis = BASIS_GUESSED;
		unwrap_add(u, START_UNCLEAR);
	}
}

static bool abbreviates(const char *word, const char *option)
{
	return strlen(word) > 1 && strncasecmp(word, option, strlen(word)) == 0;
}

/* All the words after -Command are the script. With no such option and no file, stdin is. */
void unwrap_powershell(struct unwrap *u)
{
	struct args rest = args_from(u->run->args, 1);
	for (; rest.count && !abbreviates(rest.items->text, "-command"); rest = args_from(rest, 1))
		if (abbreviates(rest.items->text, "-file") || str_ends(rest.items->text, ".ps1") ||
		    abbreviates(rest.items->text, "-version"))
			return;
	rest = args_from(rest, 1);
	struct start *start = rest.count && !names_input(rest.items->text)
				      ? unwrap_add_joined(u, rest)
				      : unwrap_add_script(u, *u->input);
	start->script.text = powershell_as_bash(u->arena, start->script.text);
	start->basis = BASIS_GUESSED;
	unwrap_add(u, START_UNCLEAR);
}

void unwrap_eval(struct unwrap *u)
{
	struct args words = args_from(u->run->args, 1);
	unwrap_add_joined(u, args_from(words, words.count && str_eq(words.items->text, "--")));
}

void unwrap_trap(struct unwrap *u)
{
	if (u->options.operands.count > 1 && !str_eq(options_operand(&u->options, 0), "-"))
		unwrap_add_script(u, u->options.operands.items[0])->posix = false;
}

void unwrap_alias(struct unwrap *u)
{
	for (size_t i = 0; i < u->options.operands.count; i++) {
		const char *equals = strchr(options_operand(&u->options, i), '=');
		if (equals)
			unwrap_add_script(u, arg_of(equals + 1))->basis = BASIS_GUESSED;
	}
	if (u->starts.count)
		unwrap_add(u, START_UNCLEAR);
}

void unwrap_interpreter(struct unwrap *u)
{
	if (str_eq(u->run->program, "deno") && str_eq(options_operand(&u->options, 0), "run"))
		unwrap_skip_verb(u);
	struct args operands = u->options.operands;
	const struct flag *code = options_find(&u->options, u->wrapper->script);
	const struct flag *module = OPTION(&u->options, "m", NULL);
	if (module && module->value.text && str_after(u->run->program, "python")) {
		/* The module's own options were read as the interpreter's. */
		struct args rest = u->run->args;
		while (rest.count && rest.items->source != module->value.source)
			rest = args_from(rest, 1);
		unwrap_add_command(u, unwrap_renamed(u, rest, module->value.text))->basis =
			BASIS_IMPLIED;
	} else if (code && code->value.text) {
		unwrap_add(u, START_PROGRAM)->script = code->value;
	} else if (operands.count && operands.items->process) {
		unwrap_add(u, START_PROGRAM)->script = operands.items[0];
	} else if (!operands.count || names_input(operands.items->text)) {
		unwrap_add(u, START_PROGRAM)->script = *u->input;
	}
}
