/* The arguments of a command. */
#include "daemon/format/bash/args.h"

const struct arg arg_unknown = { .text = HOLE, .source = HOLE, .size = 1, .splits = true };

struct arg arg_of(const char *text)
{
	return (struct arg){ .text = text, .source = text, .size = strlen(text) };
}

struct arg arg_roughly(const char *text)
{
	struct arg arg = arg_unknown;
	arg.text = text ?: HOLE;
	arg.approximate = true;
	return arg;
}

bool arg_is_known(const struct arg *arg)
{
	return !strchr(arg->text, *HOLE);
}

void args_add(struct arena *a, struct args *list, struct arg arg)
{
	*ARENA_PUSH(a, list->items, list->count) = arg;
}

bool args_match(struct args list, const char *patterns)
{
	for (size_t i = 0; i < list.count; i++)
		if (among_patterns(patterns, list.items[i].text))
			return true;
	return false;
}

struct args args_from(struct args list, size_t index)
{
	if (index >= list.count)
		return (struct args){ 0 };
	return (struct args){ list.items + index, list.count - index };
}

const char *args_join(struct arena *a, struct args list)
{
	size_t size = 1;
	for (size_t i = 0; i < list.count; i++)
		size += strlen(list.items[i].text) + 1;
	char *text = arena_alloc(a, size), *end = text;
	for (size_t i = 0; i < list.count; i++)
		end = stpcpy(stpcpy(end, i ? " " : ""), list.items[i].text);
	return text;
}
