/* Noting what a wrapper starts. */
#include "daemon/permission/shell/opening.h"

struct start *opening_add(struct opening *o, int kind)
{
	struct start *start = ARENA_PUSH(o->arena, o->starts.items, o->starts.count);
	start->kind = kind;
	start->directory = o->directory;
	start->same_shell = o->wrapper->same_shell;
	return start;
}

struct start *opening_add_command(struct opening *o, struct args args)
{
	struct start *start = opening_add(o, START_COMMAND);
	start->args = args;
	return start;
}

struct start *opening_add_script(struct opening *o, struct arg script)
{
	struct start *start = opening_add(o, START_SCRIPT);
	start->script = script;
	start->posix = !start->same_shell && !str_after(o->run->program, "bash");
	return start;
}

struct start *opening_add_joined(struct opening *o, struct args words)
{
	struct arg script = arg_of(args_join(o->arena, words));
	for (size_t i = 0; i < words.count; i++)
		script.downloaded |= words.items[i].downloaded;
	return opening_add_script(o, script);
}

struct args opening_renamed(struct opening *o, struct args args, const char *first)
{
	struct args renamed = { 0 };
	args_add(o->arena, &renamed, arg_of(first));
	for (size_t i = 1; i < args.count; i++)
		args_add(o->arena, &renamed, args.items[i]);
	return renamed;
}

void opening_skip_verb(struct opening *o)
{
	o->options =
		options_read(o->arena, args_from(o->options.operands, 1), o->wrapper->valued, true);
}

struct args opening_words_after(const struct opening *o, const char *marks)
{
	struct args args = o->run->args;
	for (size_t i = 1; i < args.count; i++)
		if (*args.items[i].text == '-' && among(marks, args.items[i].text))
			return args_from(args, i + 1);
	return (struct args){ 0 };
}
