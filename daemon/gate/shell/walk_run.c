/* Visiting one command: what it changes in the shell, and what it starts. */
#include "daemon/gate/shell/walker.h"

#include "common/path.h"
#include "daemon/gate/shell/find_line.h"
#include "daemon/gate/shell/spelling.h"
#include "daemon/gate/shell/wrappers.h"

enum { START_DEPTH_MAX = 32, DIRECTORY_MAX = 1024 };

static void change_directory(struct walker *w, const char *target)
{
	struct place from = w->at.place;
	w->at.previous = from.directories[0];
	w->at.place.count = 0;
	for (size_t i = 0; i < from.count; i++) {
		const char *base = *target == *HOLE ? "" : from.directories[i];
		AUTO(mem) char *to = path_clean(base, target);
		size_t size = strlen(to);
		bool known = *to == '/' && size < DIRECTORY_MAX && scope_spend(&w->scope, size);
		struct place next = { { known ? arena_copy(&w->lasting, to, size) : HOLE }, 1 };
		place_include(&w->at.place, &next);
	}
}

static void report_unreadable(struct walker *w, const struct run *run, const char *why)
{
	if (scope_spend(&w->scope, strlen(run->written)))
		w->ops->on_unreadable(w->data, run->written, why);
}

static bool reads_otherwise_in_dash(const char *text)
{
	return strstr(text, "((") || strchr(text, '[') || strstr(text, "$'") || strstr(text, "&>");
}

static void walk_script(struct walker *w, const struct run *run, const struct start *start)
{
	const char *text = start->script.text;
	if (!arg_is_known(&start->script) || start->script.approximate) {
		w->scope.open = true;
		report_unreadable(w, run, "the script that it runs is not known yet");
	}
	if (str_eq(text, HOLE))
		return;
	struct args outer = w->scope.positional;
	const char *outer_name = w->scope.script_name;
	struct context before = w->at;
	bool *outer_branch = NULL;
	if (!start->same_shell) {
		outer_branch = scope_branch(&w->scope);
		w->scope.script_name = start->name;
		w->scope.positional = start->args;
	}
	walk_text(w, text, false, run->written);
	if (start->posix && reads_otherwise_in_dash(text)) {
		w->at = before;
		w->at.guessed = true;
		walk_text(w, text, true, run->written);
	}
	if (!start->same_shell) {
		scope_join(&w->scope, outer_branch);
		w->scope.script_name = outer_name;
		w->scope.positional = outer;
	}
}

static void walk_start(struct walker *w, const struct run *run, const struct start *start,
		       const struct arg *input)
{
	struct context outer = w->at;
	w->at.guessed = run->guessed || start->guessed;
	w->at.input = start->script.text == input->text ? arg_unknown : *input;
	if (start->directory)
		change_directory(w, start->directory);
	if (start->script.downloaded)
		w->ops->on_download_run(w->data, run->written);

	if (start->kind == START_SCRIPT) {
		walk_script(w, run, start);
	} else if (start->kind == START_COMMAND) {
		struct run inner = { run->arena, start->assignments, start->args,
				     .guessed = w->at.guessed };
		walk_run(w, &inner, input);
	} else if (start->kind == START_UNCLEAR) {
		report_unreadable(w, run, "what it starts is not known yet");
	} else if (strstr(start->script.text, "fork while fork")) {
		w->ops->on_fork_bomb(w->data, run->written);
	}
	if (start->same_shell && !start->guessed) {
		outer.place = w->at.place;
		outer.previous = w->at.previous;
	}
	w->at = outer;
}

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
			report_unreadable(w, run, "a value in it may be expanded again");
}

static const char *assigned_value(struct walker *w, struct arena *a, const char *assignment,
				  size_t name_size)
{
	const char *added = str_after(assignment + name_size, "+=");
	if (!added)
		return str_after(assignment + name_size, "=") ?: HOLE;
	const char *old = scope_guess(&w->scope, arena_copy(a, assignment, name_size)) ?: "";
	return w->scope.budget > w->replay_floor && scope_spend(&w->scope, strlen(old))
		       ? ARENA_FORMAT(a, "%s%s", old, added)
		       : HOLE;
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
		struct start later = { START_SCRIPT, .script = arg_of(value.text),
				       .guessed = true };
		if (*value.text != *HOLE && among_patterns(run_by_others, text))
			walk_start(w, run, &later, &arg_unknown);
	}
}

static struct options builtin_options(const struct run *run)
{
	return options_read(run->arena, args_from(run->args, 1), (struct option_set){ 0 }, true);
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

static void note_directory(struct walker *w, const struct run *run)
{
	struct args operands = builtin_options(run).operands;
	const char *target = operands.count		  ? operands.items->text
			     : str_eq(run->program, "cd") ? w->scope.home
							  : "-";
	change_directory(w, str_eq(target, "-") ? w->at.previous : target);
}

/* Roughly what a command leaves for the next in a pipeline; NULL if there is no clue. */
static const char *output_of(struct walker *w, const struct run *run, const struct arg *input)
{
	if (str_eq(run->program, "cat") && run->args.count == 1 &&
	    scope_spend(&w->scope, strlen(input->text)))
		return arena_copy(&w->lasting, input->text, strlen(input->text));
	if (str_eq(run->program, "find")) {
		struct find_line find = find_line_read(run->arena, args_from(run->args, 1));
		return find_line_found(&w->lasting, &find, 0).text;
	}
	if (among("ls git", run->program))
		return spelling_lists_everything(args_join(run->arena, run->args)) ? "./*" : NULL;
	if (!among("echo printf", run->program))
		return NULL;
	struct options o = builtin_options(run);
	bool formats = str_eq(run->program, "printf") && strchr(options_operand(&o, 0), '%');
	const char *text = args_join(run->arena, args_from(o.operands, formats));
	return spelling_unescape(&w->lasting, text, strlen(text));
}

void walk_run(struct walker *w, struct run *run, const struct arg *input)
{
	size_t cost = w->start_depth < START_DEPTH_MAX ? 0 : SIZE_MAX / 2;
	cost += run->args.count * walk_word_cost(w);
	for (size_t i = 0; i < run->args.count; i++)
		cost += strlen(run->args.items[i].text);
	if (!scope_spend(&w->scope, cost))
		return;
	run->place = w->at.place;
	run->program = run->args.count ? path_name(run->args.items->text) : "";
	run->written = run_text(run, true);
	struct starts starts = wrappers_open(run, input);
	run->wraps = starts.nothing_else;
	for (const struct start *s = starts.items; s < starts.items + starts.count; s++)
		run->hands_over |= s->kind <= START_SCRIPT && !s->guessed;
	w->ops->on_run(w->data, run);

	w->start_depth++;
	note_variables(w, run);
	note_positionals(w, run);
	if (run->args.count && run->args.items->downloaded && str_eq(run->args.items->text, HOLE))
		w->ops->on_download_run(w->data, run->written);
	if (among("cd pushd popd", run->program))
		note_directory(w, run);
	w->downloads += among("curl wget fetch aria2c http https xh", run->program);
	w->echoed = w->at.concurrent ? output_of(w, run, input) : NULL;
	for (size_t i = 0; i < starts.count && w->scope.budget; i++)
		walk_start(w, run, &starts.items[i], input);
	w->start_depth--;
}
