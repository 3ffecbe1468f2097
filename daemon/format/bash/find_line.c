/* What a `find` command line does. */
#include "daemon/format/bash/find_line.h"

static bool ends_command(const struct arg *arg)
{
	return str_eq(arg->text, ";") || (str_eq(arg->text, "+") && str_eq(arg[-1].text, "{}"));
}

struct find_line find_line_read(struct arena *a, struct args args)
{
	static const char tests[] =
		"-*name -*path -*regex -*newer* -?time -?min -size -empty -perm "
		"-user -group -xtype -samefile -inum -links";
	struct find_line find = { 0 };
	size_t i = 0;
	while (i < args.count && among_patterns("-H -L -P -O? --", args.items[i].text))
		i++;
	for (; i < args.count && !among_patterns("-* ( !", args.items[i].text); i++)
		args_add(a, &find.roots, args.items[i]);
	if (!find.roots.count)
		args_add(a, &find.roots, arg_of("."));

	bool has_alternatives = false;
	for (bool negated = false; i < args.count; i++) {
		const char *word = args.items[i].text;
		if (among("-exec -execdir -ok -okdir", word)) {
			struct args *command = ARENA_PUSH(a, find.commands, find.command_count);
			for (command->items = args.items + ++i;
			     i < args.count && !ends_command(&args.items[i]); i++)
				command->count++;
		} else if (among_patterns(tests, word)) {
			i += !str_eq(word, "-empty");
			/* A test after the action comes too late to spare anything. */
			bool selects = !negated && !find.deletes && !find.command_count &&
				       i < args.count && !str_eq(args.items[i].text, "*");
			find.selects |= selects;
			if (selects && str_eq(word, "-name"))
				find.name = args.items[i].text;
		}
		/* Links, pipes and sockets hold no work. */
		find.selects |= !negated && !find.deletes && !find.command_count &&
				str_eq(word, "-type") && i + 1 < args.count &&
				among("l p s", args.items[i + 1].text);
		find.deletes |= str_eq(word, "-delete");
		find.writes |= among_patterns("-fprint* -fls", word);
		has_alternatives |= among("-o -or ,", word) || (negated && str_eq(word, "("));
		negated = among("! -not", word);
	}
	if (has_alternatives)
		find.name = NULL;
	return find;
}

struct arg find_line_found(struct arena *a, const struct find_line *find, size_t root)
{
	struct arg found = find->roots.items[root];
	const char *ending = find->name ?: "";
	for (const char *wild; (wild = strpbrk(ending, "*?]"));)
		ending = wild + 1;
	found.text = ARENA_FORMAT(a, "%s/%s%s", found.text, find->selects ? HOLE : "*", ending);
	return found;
}
