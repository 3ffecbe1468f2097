/* Visiting one command: where it leads, what it prints and what it starts. */
#include "daemon/permission/shell/walker.h"

#include "common/path.h"
#include "daemon/format/bash/output.h"

enum { START_DEPTH_MAX = 32, DIRECTORY_MAX = 1024, RUN_COST = 24, UNREADABLE_COST = 512 };

static void change_directory(struct walker *w, const char *target)
{
	struct place from = w->at.place;
	w->at.previous = from.directories[0];
	w->at.place.count = 0;
	for (size_t i = 0; i < from.count; i++) {
		const char *base = *target == *HOLE ? "" : from.directories[i];
		AUTO(mem) char *to = path_clean(base, target);
		size_t size = strlen(to);
		bool known = *to == '/' && size < DIRECTORY_MAX &&
			     budget_spend(&w->scope.budget, RUN_COST + size);
		struct place next = { { known ? arena_copy(&w->lasting, to, size) : HOLE }, 1 };
		place_include(&w->at.place, &next);
	}
}

void walk_unreadable(struct walker *w, const struct run *run, const char *why)
{
	if (budget_spend(&w->scope.budget, UNREADABLE_COST + strlen(run->written)))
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
		walk_unreadable(w, run, "the script that it runs is not known yet");
	}
	if (str_eq(text, HOLE))
		return;
	struct args outer = w->scope.positional;
	const char *outer_name = w->scope.script_name;
	struct context before = w->at;
	bool *outer_branch = NULL, unsettled = TAKE(w->scope.unsettled, true);
	if (!start->same_shell) {
		outer_branch = scope_branch(&w->scope);
		w->scope.script_name = start->name;
		w->scope.positional = start->args;
	}
	walk_text(w, text, false, run->written);
	if (start->posix && reads_otherwise_in_dash(text)) {
		w->at = before;
		w->at.basis = BASIS_GUESSED;
		walk_text(w, text, true, run->written);
	}
	if (!start->same_shell) {
		scope_join(&w->scope, outer_branch);
		w->scope.unsettled = unsettled;
		w->scope.script_name = outer_name;
		w->scope.positional = outer;
	}
}

void walk_start(struct walker *w, const struct run *run, const struct start *start,
		const struct arg *input)
{
	struct context outer = w->at;
	w->at.basis = run->basis > start->basis ? run->basis : start->basis;
	w->at.refined = run->refined || start->refined;
	w->at.input = start->script.text == input->text ? arg_unknown : *input;
	if (start->directory)
		change_directory(w, start->directory);
	if (start->script.downloaded)
		w->ops->on_download_run(w->data, run->written);

	if (start->kind == START_SCRIPT) {
		walk_script(w, run, start);
	} else if (start->kind == START_COMMAND) {
		struct run inner = { run->arena, start->assignments, start->args,
				     .basis = w->at.basis, .refined = w->at.refined };
		walk_run(w, &inner, input);
	} else if (start->kind == START_UNCLEAR) {
		walk_unreadable(w, run, "what it starts is not known yet");
	} else if (strstr(start->script.text, "fork while fork")) {
		w->ops->on_fork_bomb(w->data, run->written);
	}
	if (start->same_shell && start->basis == BASIS_PLAIN) {
		outer.place = w->at.place;
		outer.previous = w->at.previous;
	}
	w->at = outer;
}

static void note_directory(struct walker *w, const struct run *run)
{
	struct args operands = run_options(run, (struct option_set){ 0 }, true).operands;
	const char *target = operands.count		  ? operands.items->text
			     : str_eq(run->program, "cd") ? w->scope.home
							  : "-";
	change_directory(w, str_eq(target, "-") ? w->at.previous : target);
}

static void note_output(struct walker *w, const struct run *run, const struct arg *input)
{
	/* In `x || true`, what counts is still what x printed. */
	if (w->at.captured && among("true : exit", run->program))
		return;
	const char *output = w->at.captured ? output_guess(&w->scope, run, input->text) : NULL;
	w->echoed = output && budget_spend(&w->scope.budget, strlen(output))
			    ? arena_copy(&w->lasting, output, strlen(output))
			    : NULL;
}

void walk_run(struct walker *w, struct run *run, const struct arg *input)
{
	size_t cost = w->start_depth < START_DEPTH_MAX ? RUN_COST : SIZE_MAX / 2;
	cost += run->assignments.count * RUN_COST + run->args.count * walk_word_cost(w);
	for (size_t i = 0; i < run->args.count; i++)
		cost += strlen(run->args.items[i].text);
	if (!budget_spend(&w->scope.budget, cost))
		return;
	run->place = w->at.place;
	run->budget = &w->scope.budget;
	run->git_settings = w->git_settings;
	run->program = run->args.count ? path_name(run->args.items->text) : "";
	run->written = run_text(run, true);
	struct starts starts = wrappers_unwrap(run, input);
	run->wraps = starts.nothing_else;
	for (const struct start *s = starts.items; s < starts.items + starts.count; s++)
		run->hands_over |= s->kind <= START_SCRIPT && s->basis == BASIS_PLAIN;
	w->ops->on_run(w->data, run);

	w->start_depth++;
	walk_variables(w, run, input);
	if (run->args.count && run->args.items->downloaded && str_eq(run->args.items->text, HOLE))
		w->ops->on_download_run(w->data, run->written);
	if (among("cd pushd popd", run->program))
		note_directory(w, run);
	w->downloads += among("curl wget fetch aria2c http https xh", run->program);
	note_output(w, run, input);
	for (size_t i = 0; i < starts.count && w->scope.budget; i++)
		walk_start(w, run, &starts.items[i], input);
	w->start_depth--;
}
