/* Noting what a wrapper starts. */
#include "daemon/permission/shell/unwrap.h"

struct start *unwrap_add(struct unwrap *u, int kind)
{
	struct start *start = ARENA_PUSH(u->arena, u->starts.items, u->starts.count);
	start->kind = kind;
	start->directory = u->directory;
	start->same_shell = u->wrapper->same_shell;
	return start;
}

struct start *unwrap_add_command(struct unwrap *u, struct args args)
{
	struct start *start = unwrap_add(u, START_COMMAND);
	start->args = args;
	return start;
}

struct start *unwrap_add_script(struct unwrap *u, struct arg script)
{
	struct start *start = unwrap_add(u, START_SCRIPT);
	start->script = script;
	start->posix = !start->same_shell && !str_after(u->run->program, "bash");
	return start;
}

struct start *unwrap_add_joined(struct unwrap *u, struct args words)
{
	struct arg script = arg_of(args_join(u->arena, words));
	for (size_t i = 0; i < words.count; i++)
		script.downloaded |= words.items[i].downloaded;
	return unwrap_add_script(u, script);
}

struct args unwrap_renamed(struct unwrap *u, struct args args, const char *first)
{
	struct args renamed = { 0 };
	args_add(u->arena, &renamed, arg_of(first));
	for (size_t i = 1; i < args.count; i++)
		args_add(u->arena, &renamed, args.items[i]);
	return renamed;
}

void unwrap_skip_verb(struct unwrap *u)
{
	u->options =
		options_read(u->arena, args_from(u->options.operands, 1), u->wrapper->valued, true);
}

struct args unwrap_words_after(const struct unwrap *u, const char *marks)
{
	struct args args = u->run->args;
	for (size_t i = 1; i < args.count; i++)
		if (*args.items[i].text == '-' && among(marks, args.items[i].text))
			return args_from(args, i + 1);
	return (struct args){ 0 };
}
