/* What one command does to the shell's variables. */
#include "daemon/permission/shell/walker.h"

#include "daemon/format/bash/spelling.h"

/* Bash expands a subscript again when it takes a value as a number, and a prompt when it traces. */
static bool is_expanded_again(const char *text)
{
	bool whole = str_after(text, "PS4=") || str_after(text, "BASH_");
	const char *from = whole ? text : strchr(text, '[');
	return from && (strstr(from, "$(") || strchr(from, '`')) && (whole || strchr(from, ']'));
}

static void check_values(struct walker *w, const struct run *run, struct args values)
{
	for (size_t i = 0; i < values.count; i++)
		if (is_expanded_again(values.items[i].text))
			walk_unreadable(w, run, "a value in it may be expanded again");
}

static const char *assigned_value(struct walker *w, struct arena *a, const char *assignment,
				  size_t name_size)
{
	const char *added = str_after(assignment + name_size, "+=");
	if (!added)
		return str_after(assignment + name_size, "=") ?: HOLE;
	const char *old = scope_guess(&w->scope, arena_copy(a, assignment, name_size)) ?: "";
	return w->scope.budget > w->replay_floor && budget_spend(&w->scope.budget, strlen(old))
		       ? ARENA_FORMAT(a, "%s%s", old, added)
		       : HOLE;
}

/* Only plain text makes a constant, and only where nothing but the assignment is done. */
static void note_constant(struct walker *w, const struct run *run, const struct arg *assignment,
			  size_t name_size)
{
	if (w->scope.unsettled)
		return;
	const char *name = arena_copy(run->arena, assignment->text, name_size);
	bool alone = !run->args.count || (str_eq(run->args.items->text, "export") &&
					  !run->assignments.count && w->start_depth == 1);
	bool named = name_size && assignment->text[name_size] != *HOLE;
	bool plain = assignment->text[name_size] == '=' &&
		     !memchr(assignment->source, '$', assignment->size) &&
		     !memchr(assignment->source, '~', assignment->size);
	if (!named || scope_is_special(name) || (!alone && scope_has(&w->scope, name)))
		w->scope.unsettled = true;
	else if (alone && plain && run->basis == BASIS_PLAIN)
		scope_settle(&w->scope, name, name_size);
}

static void note_assignments(struct walker *w, const struct run *run, struct args assignments,
			     bool lasting)
{
	static const char run_by_others[] =
		"GIT_*EDITOR=* GIT_PAGER=* GIT_SSH=* GIT_SSH_COMMAND=* "
		"GIT_EXTERNAL_DIFF=* *_ASKPASS=* EDITOR=* VISUAL=* PAGER=*";
	check_values(w, run, assignments);
	for (size_t i = 0; i < assignments.count; i++) {
		const char *text = assignments.items[i].text;
		size_t size = spelling_name_size(text);
		struct arg value = assignments.items[i];
		value.text = assigned_value(w, run->arena, text, size);
		bool only_marks = !text[size] && among("export readonly", run->program) &&
				  scope_has(&w->scope, text);
		if (size && lasting && !only_marks)
			scope_set(&w->scope, &w->lasting, text, size, value);
		if (!only_marks)
			note_constant(w, run, &assignments.items[i], size);
		struct start later = { START_SCRIPT, .script = arg_of(value.text),
				       .basis = BASIS_GUESSED };
		if (*value.text != *HOLE && among_patterns(run_by_others, text))
			walk_start(w, run, &later, &arg_unknown);
	}
}

/* `read name` takes the first line of its input. */
static void note_read(struct walker *w, const struct run *run, const struct arg *input)
{
	struct args names =
		run_options(run, (struct option_set){ "adinNptu", NULL }, true).operands;
	struct arg line = *input;
	size_t size = strcspn(input->text, "\n");
	line.text = names.count == 1 && budget_spend(&w->scope.budget, size)
			    ? arena_copy(run->arena, input->text, size)
			    : HOLE;
	for (const struct arg *name = names.items; name < names.items + names.count; name++)
		if (spelling_name_size(name->text))
			scope_set(&w->scope, &w->lasting, name->text,
				  spelling_name_size(name->text), line);
}

/* `printf -v` and `test -v` name a variable, and `set -k` makes assignments of arguments. */
static bool may_set_by_option(const char *program, const struct arg *arg)
{
	const char *letters = arg->text + (*arg->text == '-');
	return arg->splits || arg->glob || *letters == *HOLE || str_after(arg->text, "-v") ||
	       (str_eq(program, "set") && strpbrk(arg->text, "k" HOLE));
}

/* Whether a run may set variables, then or later, in a way that is not followed here. */
static bool unsettles(const struct run *run)
{
	static const char builtins[] =
		"declare typeset local readonly unset read mapfile readarray "
		"getopts let wait source . eval trap alias shopt enable fc "
		"compgen jobs";
	if (!run->args.count)
		return false;
	if (!arg_is_known(run->args.items) || run->args.items->glob)
		return true;
	if (!among("printf test [ set export", run->program))
		return among(builtins, run->program);
	for (const struct arg *arg = run->args.items + 1; arg < run->args.items + run->args.count;
	     arg++)
		if (may_set_by_option(run->program, arg))
			return true;
	return false;
}

static void note_variables(struct walker *w, const struct run *run)
{
	struct args rest = args_from(run->args, 1);
	bool declares = among(DECLARING_BUILTINS, run->program);
	bool has_option = rest.count && *rest.items->text == '-';
	bool prints_to_name = has_option && str_eq(run->program, "printf");
	note_assignments(w, run, run->assignments, !run->args.count || run->wraps);
	if (declares)
		note_assignments(w, run, rest, true);
	if (prints_to_name || among("let read test [ unset", run->program))
		check_values(w, run, rest);
	if (prints_to_name || (declares && has_option) ||
	    among("read mapfile readarray getopts let source .", run->program))
		w->scope.open = true;
}

static void note_positionals(struct walker *w, const struct run *run)
{
	struct args rest = args_from(run->args, 1), *all = &w->scope.positional;
	if (str_eq(run->program, "shift"))
		*all = args_from(*all, rest.count ? all->count : 1);
	if (!str_eq(run->program, "set") || !rest.count || !str_eq(rest.items->text, "--"))
		return;
	*all = (struct args){ 0 };
	for (const struct arg *arg = rest.items + 1; arg < rest.items + rest.count; arg++)
		args_add(&w->lasting, all,
			 arg_of(arena_copy(&w->lasting, arg->text, strlen(arg->text))));
}

void walk_variables(struct walker *w, const struct run *run, const struct arg *input)
{
	w->scope.unsettled = w->scope.unsettled || unsettles(run);
	note_variables(w, run);
	note_positionals(w, run);
	if (str_eq(run->program, "read"))
		note_read(w, run, input);
}
