/* Visiting everything that a command line would run or redirect. */
#include "daemon/gate/shell/walk.h"

#include "common/buf.h"
#include "common/path.h"
#include "daemon/gate/shell/spelling.h"
#include "daemon/gate/shell/wrappers.h"

enum {
	START_DEPTH_MAX = 32,
	LOOP_VALUES_MAX = 8,
	REPLAYS_MAX =
		4096, /* nodes that are visited again, with other values for their variables */
	RUN_COST = 16,
};

/* What a subshell inherits, and cannot change for its parent. */
struct context {
	struct place place;
	const char *previous; /* for `cd -` and popd */
	struct arg input;
	const struct node *function; /* being defined */
	bool concurrent;	     /* it has forked since that function began, on no condition */
	bool conditional;
	bool guessed;
};

struct walker {
	const struct walk_ops *ops;
	void *data;
	struct arena lasting;
	struct scope scope;
	struct context at;
	const struct node *functions[32];
	size_t function_count;
	size_t downloads;
	size_t script_bytes_left, replays_left;
	unsigned depth, replaying;
	const char *echoed; /* what the last command printed, if that is known */
};

static const struct arg unknown = { .text = HOLE, .source = HOLE, .size = 1 };

static void walk_node(struct walker *w, const struct node *node);
static void walk_run(struct walker *w, struct run *run, const struct arg *input);

const char *run_text(const struct run *run, bool as_written)
{
	AUTO(buf) struct buf text = { 0 };
	const char *last = NULL;
	for (size_t i = 0; i < run->assignments.count + run->args.count; i++) {
		const struct arg *arg = i < run->assignments.count
						? &run->assignments.items[i]
						: &run->args.items[i - run->assignments.count];
		if (as_written && (!arg->size || TAKE(last, arg->source) == arg->source))
			continue;
		buf_add_str(&text, i ? " " : "");
		buf_add(&text, as_written ? arg->source : arg->text,
			as_written ? arg->size : strlen(arg->text));
	}
	return arena_copy(run->arena, buf_str(&text), text.size);
}

static void place_include(struct place *place, const struct place *other)
{
	for (size_t i = 0; i < other->count; i++) {
		size_t at = 0;
		while (at < place->count && !str_eq(place->directories[at], other->directories[i]))
			at++;
		if (at == place->count && at < COUNT(place->directories))
			place->directories[place->count++] = other->directories[i];
	}
}

static void change_directory(struct walker *w, const char *target)
{
	struct place from = w->at.place;
	w->at.previous = from.directories[0];
	w->at.place.count = 0;
	for (size_t i = 0; i < from.count; i++) {
		char *to = path_clean(*target == *HOLE ? "" : from.directories[i], target);
		bool known = *to == '/' && strlen(to) < 1024;
		scope_spend(&w->scope, strlen(to));
		to = arena_take(&w->lasting, to);
		place_include(&w->at.place, &(struct place){ { known ? to : HOLE }, 1 });
	}
}

static void walk_apart(struct walker *w, const struct node *node)
{
	struct context outer = w->at;
	walk_node(w, node);
	w->at = outer;
}

/* Visits the substitutions in a list of words. */
static void walk_words(struct walker *w, struct word *word)
{
	for (; word; word = word->next) {
		size_t downloads = w->downloads;
		for (const struct part *p = word->parts; p; p = p->next) {
			if (p->kind == PART_COMMANDS || p->kind == PART_PROCESS)
				walk_apart(w, p->commands);
			else if (p->kind != PART_TEXT)
				walk_words(w, p->inner);
			if (p->kind == PART_PARAMETER && p->op == '=')
				w->scope.open = true;
		}
		word->downloaded = w->downloads > downloads;
	}
}

static struct scope *scope_here(struct walker *w)
{
	w->scope.directory = w->at.place.directories[0];
	return &w->scope;
}

/* Reports each file, and leaves in w->at.input what stdin becomes. */
static void walk_redirects(struct walker *w, struct arena *a, const struct redirect *r)
{
	for (; r; r = r->next) {
		walk_words(w, r->target);
		struct run within = { a, .program = "", .place = w->at.place,
				      .guessed = w->at.guessed };
		struct arg exact = expand_single(scope_here(w), a, r->target, false);
		if (r->is_stdin) {
			w->at.input = r->kind == REDIRECT_TEXT ? exact : unknown;
			w->at.input.downloaded = exact.downloaded;
		}
		if (r->kind == REDIRECT_TEXT || r->kind == REDIRECT_COPY)
			continue;
		struct operand file = { .access = r->kind == REDIRECT_READ    ? ACCESS_READ
						  : r->kind == REDIRECT_WRITE ? ACCESS_OVERWRITE
									      : ACCESS_CHANGE };
		for (int guess = 0; guess <= !arg_is_known(&exact);
		     guess++, within.guessed = true) {
			struct args names = { 0 };
			expand_word(&w->scope, a, r->target, guess, &names);
			for (size_t i = 0; i < names.count; i++) {
				file.arg = names.items[i];
				w->ops->on_redirect(w->data, &within, &file);
			}
		}
	}
}

static void walk_text(struct walker *w, const char *text, bool posix, const char *piece)
{
	size_t size = strlen(text);
	if (size >= w->script_bytes_left) {
		w->scope.budget = 0;
		return;
	}
	w->script_bytes_left -= size + 1;
	struct script script =
		syntax_read(&w->lasting, arena_copy(&w->lasting, text, size), size, posix);
	if (script.too_complex)
		w->scope.budget = 0;
	walk_node(w, script.root);
	if (script.error && !posix)
		w->ops->on_unreadable(w->data, piece, script.error);
}

static void walk_script(struct walker *w, const struct start *start, const char *piece)
{
	const char *text = start->script.text;
	if (!arg_is_known(&start->script) && !w->at.guessed)
		w->ops->on_unreadable(w->data, piece, "the script that it runs is not known yet");
	if (str_eq(text, HOLE)) {
		w->scope.open = true;
		return;
	}
	struct args outer = w->scope.positional;
	if (!start->same_shell)
		w->scope.positional = start->args;
	struct context before = w->at;
	walk_text(w, text, false, piece);
	if (start->posix &&
	    (strstr(text, "((") || strstr(text, "[") || strstr(text, "$'") || strstr(text, "&>"))) {
		w->at = before;
		w->at.guessed = true;
		walk_text(w, text, true, piece);
	}
	w->scope.positional = outer;
}

static void walk_start(struct walker *w, const struct run *run, const struct start *start,
		       const struct arg *input)
{
	struct context outer = w->at;
	w->at.guessed = run->guessed || start->guessed;
	w->at.input = start->script.text == input->text ? unknown : *input;
	if (start->directory)
		change_directory(w, start->directory);
	const char *piece = start->kind == START_COMMAND ? NULL : run_text(run, true);
	if (start->script.downloaded)
		w->ops->on_download_run(w->data, piece);

	if (start->kind == START_SCRIPT) {
		walk_script(w, start, piece);
	} else if (start->kind == START_COMMAND) {
		struct run inner = { run->arena, start->assignments, start->args,
				     .guessed = w->at.guessed };
		walk_run(w, &inner, input);
	} else if (start->kind == START_UNCLEAR) {
		w->ops->on_unreadable(w->data, piece, "what it starts is not known yet");
	} else if (strstr(start->script.text, "fork while fork")) {
		w->ops->on_fork_bomb(w->data, piece);
	}
	if (start->same_shell && !start->guessed) {
		outer.place = w->at.place;
		outer.previous = w->at.previous;
	}
	w->at = outer;
}

/* Bash expands a subscript again when it takes a value as a number, and a prompt when it traces. */
static void check_evaluated(struct walker *w, const struct run *run, struct args values)
{
	for (size_t i = 0; i < values.count; i++) {
		const char *text = values.items[i].text;
		const char *from = str_after(text, "PS4=") || str_after(text, "BASH_")
					   ? text
					   : strchr(text, '[');
		if (from && (strstr(from, "$(") || strchr(from, '`')) &&
		    (from == text || strchr(from, ']')))
			w->ops->on_unreadable(w->data, run_text(run, true),
					      "a value in it may be expanded again");
	}
}

static void note_assignments(struct walker *w, const struct run *run, struct args assignments,
			     bool lasting)
{
	check_evaluated(w, run, assignments);
	for (size_t i = 0; i < assignments.count; i++) {
		const char *text = assignments.items[i].text;
		size_t size = spelling_name_size(text);
		if (size && (lasting || run->wraps))
			scope_set(&w->scope, &w->lasting, text, size,
				  text[size] == '=' ? text + size + 1 : HOLE);
		if (text[size] == '=' && wrappers_run_variable(text))
			walk_start(w, run,
				   &(struct start){ START_SCRIPT, .script = arg_of(text + size + 1),
						    .guessed = true },
				   &unknown);
	}
}

static void note_directory(struct walker *w, const struct run *run)
{
	struct options o =
		options_read(run->arena, args_from(run->args, 1), (struct option_set){ 0 }, true);
	const char *target = o.operands.count ? o.operands.items[0].text : w->scope.home;
	if (str_eq(target, "-") || (*run->program == 'p' && !o.operands.count))
		target = w->at.previous;
	change_directory(w, target);
}

static void note_output(struct walker *w, const struct run *run)
{
	struct options o =
		options_read(run->arena, args_from(run->args, 1), (struct option_set){ 0 }, true);
	bool formats = *run->program == 'p' && strchr(options_operand(&o, 0), '%');
	const char *text = args_join(run->arena, args_from(o.operands, formats));
	w->echoed = spelling_unescape(&w->lasting, text, strlen(text));
}

/* What a command changes in the shell itself, or leaves for the next in a pipeline. */
static void note_effects(struct walker *w, const struct run *run, const struct arg *input)
{
	const char *program = run->program;
	struct args rest = args_from(run->args, 1);
	bool declares = among("export declare local readonly typeset", program);
	note_assignments(w, run, run->assignments, !run->args.count);
	if (declares)
		note_assignments(w, run, rest, true);
	if (among("let printf read test [ unset", program))
		check_evaluated(w, run,
				*program == 'p' && rest.count && *rest.items->text != '-'
					? (struct args){ 0 }
					: rest);
	if (among("read mapfile readarray getopts let source . printf", program) ||
	    (declares && rest.count && *rest.items->text == '-'))
		w->scope.open = true;
	if (among("curl wget fetch aria2c http https xh", program))
		w->downloads++;
	w->echoed = NULL;
	if (among("cd pushd popd", program))
		note_directory(w, run);
	else if (among("echo printf", program) && w->at.concurrent)
		note_output(w, run);
	else if (str_eq(program, "cat") && !rest.count && w->at.concurrent &&
		 scope_spend(&w->scope, strlen(input->text)))
		w->echoed = arena_copy(&w->lasting, input->text, strlen(input->text));
}

static void walk_run(struct walker *w, struct run *run, const struct arg *input)
{
	size_t cost = 0;
	for (size_t i = 0; i < run->args.count; i++)
		cost += RUN_COST + strlen(run->args.items[i].text);
	if (w->depth == START_DEPTH_MAX)
		w->scope.budget = 0;
	if (!scope_spend(&w->scope, cost))
		return;
	w->depth++;
	run->place = w->at.place;
	run->program = run->args.count ? path_name(run->args.items[0].text) : "";
	struct starts starts = wrappers_open(run, input);
	run->wraps = starts.nothing_else;
	for (size_t i = 0; i < starts.count; i++)
		run->hands_over |= starts.items[i].kind <= START_SCRIPT;
	w->ops->on_run(w->data, run);
	note_effects(w, run, input);
	for (size_t i = 0; i < starts.count; i++)
		walk_start(w, run, &starts.items[i], input);
	w->depth--;
}

/* Visits a body again, now that more is known of its variables or its place. */
static void replay(struct walker *w, const struct node *body)
{
	bool guessed = TAKE(w->at.guessed, true);
	w->replaying++;
	walk_node(w, body);
	w->replaying--;
	w->at.guessed = guessed;
}

static bool is_named(const struct node *function, const char *name)
{
	return function && strlen(name) == function->words->size &&
	       memcmp(name, function->words->source, function->words->size) == 0;
}

static void walk_call(struct walker *w, const struct run *run)
{
	const char *name = run->args.count ? run->args.items[0].text : "";
	if (is_named(w->at.function, name) && w->at.concurrent && !w->at.conditional)
		w->ops->on_fork_bomb(w->data, run_text(run, true));
	for (size_t i = w->function_count; i-- && w->replaying < 4;) {
		if (is_named(w->functions[i], name)) {
			struct args outer = TAKE(w->scope.positional, args_from(run->args, 1));
			replay(w, w->functions[i]->children);
			w->scope.positional = outer;
			return;
		}
	}
}

static struct run expand_run(struct walker *w, struct arena *a, const struct node *node, bool guess)
{
	struct run run = { a, .guessed = guess || w->at.guessed };
	for (const struct word *word = node->words; word; word = word->next) {
		bool declared =
			run.args.count &&
			among("export declare local readonly typeset", run.args.items[0].text) &&
			memchr(word->source, '=', word->size) &&
			word->source[spelling_name_size(word->source)] == '=';
		if (word->assignment || declared)
			args_add(a, declared ? &run.args : &run.assignments,
				 expand_single(scope_here(w), a, word, guess));
		else
			expand_word(scope_here(w), a, word, guess, &run.args);
	}
	return run;
}

static bool has_expansions(const struct word *word)
{
	for (; word; word = word->next)
		for (const struct part *p = word->parts; p; p = p->next)
			if (p->kind == PART_PARAMETER || p->kind == PART_COMMANDS)
				return true;
	return false;
}

static void walk_simple(struct walker *w, struct arena *a, const struct node *node)
{
	struct arg input = w->at.input;
	struct run exact = expand_run(w, a, node, false);
	struct run guess = has_expansions(node->words) ? expand_run(w, a, node, true) : exact;
	bool differs = guess.guessed && !str_eq(run_text(&guess, false), run_text(&exact, false));
	struct place before = w->at.place;
	walk_run(w, &exact, &input);
	if (differs) {
		/* Where the exact words lead stays the likeliest place. */
		struct place after = TAKE(w->at.place, before);
		const char *previous = w->at.previous;
		walk_run(w, &guess, &input);
		place_include(&after, &w->at.place);
		w->at.place = after;
		w->at.previous = previous;
	}
	walk_call(w, differs ? &guess : &exact);
}

static void walk_pipeline(struct walker *w, const struct node *node)
{
	struct context outer = w->at;
	size_t downloads = w->downloads;
	for (const struct node *stage = node->children; stage; stage = stage->next) {
		w->at.concurrent = true;
		w->echoed = NULL;
		walk_node(w, stage);
		w->at = outer;
		w->at.input = unknown;
		if (w->echoed && stage->kind == NODE_SIMPLE)
			w->at.input.text = w->echoed;
		w->at.input.downloaded = outer.input.downloaded || w->downloads > downloads;
	}
	w->at = outer;
}

/* Afterwards the shell may be wherever it was after any command that could have been the last. */
static void walk_choices(struct walker *w, const struct node *node)
{
	bool conditional = w->at.conditional;
	struct place passed = { 0 };
	for (const struct node *child = node->children; child; child = child->next) {
		if (child != node->children || node->kind != NODE_CHAIN) {
			place_include(&passed, &w->at.place);
			w->at.conditional = true;
		}
		if (node->kind != NODE_CHAIN)
			place_include(&w->at.place, &passed);
		walk_node(w, child);
	}
	place_include(&w->at.place, &passed);
	w->at.conditional = conditional;
}

static void walk_for(struct walker *w, struct arena *a, const struct node *node)
{
	const struct word *name = node->words;
	struct args values = { 0 };
	for (const struct word *word = name->next; word; word = word->next)
		expand_word(scope_here(w), a, word, true, &values);
	for (size_t i = 0; i < values.count && i < LOOP_VALUES_MAX && w->replaying < 4; i++) {
		struct context outer = w->at;
		w->at.conditional = true;
		scope_set(&w->scope, &w->lasting, name->source, name->size, values.items[i].text);
		replay(w, node->children);
		w->at = outer;
	}
	if (name->size)
		scope_set(&w->scope, &w->lasting, name->source, name->size, HOLE);
	walk_choices(w, node);
}

static void walk_function(struct walker *w, const struct node *node)
{
	struct context outer = w->at;
	struct args positional = TAKE(w->scope.positional, (struct args){ 0 });
	bool open = TAKE(w->scope.open, true);
	w->at.function = node;
	w->at.concurrent = w->at.conditional = false;
	walk_node(w, node->children);
	w->at = outer;
	w->scope.positional = positional;
	w->scope.open = open;
	if (w->function_count < COUNT(w->functions) && node->words->size)
		w->functions[w->function_count++] = node;
}

static void walk_node(struct walker *w, const struct node *node)
{
	if (!node || !w->scope.budget || (w->replaying && !w->replays_left))
		return;
	w->replays_left -= w->replaying > 0;
	AUTO(arena) struct arena a = { 0 };
	struct context outer = w->at;
	w->at.concurrent |= node->background;
	walk_words(w, node->words);
	walk_redirects(w, &a, node->redirects);
	switch (node->kind) {
	case NODE_SIMPLE:
		walk_simple(w, &a, node);
		break;
	case NODE_PIPELINE:
		walk_pipeline(w, node);
		break;
	case NODE_CHAIN:
	case NODE_BRANCHES:
		walk_choices(w, node);
		break;
	case NODE_FOR:
		walk_for(w, &a, node);
		break;
	case NODE_FUNCTION:
		walk_function(w, node);
		break;
	case NODE_GROUP:
	case NODE_SUBSHELL:
		for (const struct node *child = node->children; child; child = child->next)
			walk_node(w, child);
		break;
	}
	if (node->background || node->kind == NODE_SUBSHELL)
		w->at = outer;
	w->at.input = outer.input;
}

bool walk_line(const struct walk_start *start, const struct walk_ops *ops, void *data)
{
	size_t size = strlen(start->text);
	if (size > WALK_SIZE_MAX)
		return false;
	struct walker w = {
		ops,
		data,
		.scope = { start->env, start->home, start->worktree,
			   .budget = 48 * size + (4 << 20) },
		.at = { .place = { { start->directory }, 1 }, .previous = HOLE, .input = unknown },
		.script_bytes_left = 4 * size + (256 << 10),
		.replays_left = REPLAYS_MAX,
	};
	walk_text(&w, start->text, false, start->text);
	drop_arena(&w.lasting);
	return w.scope.budget;
}
