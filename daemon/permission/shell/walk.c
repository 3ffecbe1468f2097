/* Visiting everything that a command line would run or redirect. */
#include "daemon/permission/shell/walker.h"

#include "daemon/format/bash/powershell.h"
#include "daemon/format/bash/spelling.h"

enum {
	NODE_DEPTH_MAX = 400,
	LOOP_VALUES_MAX = 32,
	REPLAYS_MAX = 4096,
	REPLAY_DEPTH_MAX = 4,
};
/* The most is a fraction of a second, and still covers a megabyte of any ordinary kind of line. */
enum { BUDGET_BASE = 4 << 20, BUDGET_PER_BYTE = 64, BUDGET_MAX = 16 << 20 };

static void walk_node(struct walker *w, const struct node *node);

/* Visits a node whose assignments may not reach what follows it. */
static void walk_branch(struct walker *w, const struct node *node)
{
	bool *outer = scope_branch(&w->scope);
	walk_node(w, node);
	scope_join(&w->scope, outer);
}

void walk_apart(struct walker *w, const struct node *node)
{
	struct context outer = w->at;
	walk_branch(w, node);
	w->at = outer;
}

void walk_text(struct walker *w, const char *text, bool posix, const char *piece)
{
	size_t size = strlen(text);
	if (size >= w->script_bytes_left) {
		w->scope.budget = 0;
		return;
	}
	w->script_bytes_left -= size + 1;
	struct script script = syntax_read(&w->lasting, arena_copy(&w->lasting, text, size), size,
					   posix, &w->scope.budget);
	if (script.too_complex)
		w->scope.budget = 0;
	walk_node(w, script.root);
	if (script.error && !posix)
		w->ops->on_unreadable(w->data, piece, script.error);
}

void walk_replay(struct walker *w, const struct node *body)
{
	if (w->replay_depth == REPLAY_DEPTH_MAX)
		return;
	enum basis basis = TAKE(w->at.basis, BASIS_GUESSED);
	w->replay_depth++;
	walk_branch(w, body);
	w->replay_depth--;
	w->at.basis = basis;
}

static bool is_named(const struct node *function, const char *name)
{
	return function && strlen(name) == function->words->size &&
	       memcmp(name, function->words->source, function->words->size) == 0;
}

static void walk_call(struct walker *w, const struct run *run)
{
	const char *name = run->args.count ? run->args.items[0].text : "";
	/* Recursion ends only by a test of something that changes, which is usually an argument. */
	bool may_end = w->at.conditional && run->args.count > 1;
	if (is_named(w->at.function, name) && w->at.concurrent && !may_end)
		w->ops->on_fork_bomb(w->data, name);
	for (size_t i = w->function_count; i--;) {
		if (is_named(w->functions[i], name)) {
			struct args outer = TAKE(w->scope.positional, args_from(run->args, 1));
			walk_replay(w, w->functions[i]->children);
			w->scope.positional = outer;
			return;
		}
	}
}

static struct run expand_run(struct walker *w, struct arena *a, const struct node *node, bool guess)
{
	struct run run = { a, .basis = guess ? BASIS_GUESSED : w->at.basis,
			   .refined = w->at.refined };
	for (const struct word *word = node->words; word; word = word->next) {
		bool declared = run.args.count &&
				among(DECLARING_BUILTINS, run.args.items[0].text) &&
				word->source[spelling_name_size(word->source)] == '=';
		if (word->assignment || declared)
			args_add(a, declared ? &run.args : &run.assignments,
				 expand_single(walk_scope(w), a, word, guess));
		else
			expand_word(walk_scope(w), a, word, guess, &run.args);
	}
	return run;
}

static bool has_expansions(const struct word *word)
{
	for (; word; word = word->next)
		for (const struct part *p = word->parts; p; p = p->next)
			if (p->kind == PART_PARAMETER || p->kind == PART_COMMANDS ||
			    p->kind == PART_OPAQUE)
				return true;
	return false;
}

/* Visits a command again from the place `before` it. Where its exact words led stays likeliest. */
static void walk_guess(struct walker *w, struct run *guess, const struct arg *input,
		       const struct place *before)
{
	struct place after = TAKE(w->at.place, *before);
	const char *previous = w->at.previous;
	walk_run(w, guess, input);
	place_include(&after, &w->at.place);
	w->at.place = after;
	w->at.previous = previous;
}

static void walk_simple(struct walker *w, struct arena *a, const struct node *node)
{
	struct arg input = w->at.input;
	struct run exact = expand_run(w, a, node, false), *guesses = NULL;
	size_t count = 0;
	for (bool more = has_expansions(node->words); more; more = walk_next_choice(w)) {
		struct run guess = expand_run(w, a, node, true);
		if (!str_eq(run_text(&guess, false), run_text(&exact, false)))
			*ARENA_PUSH(a, guesses, count) = guess;
	}
	/* A redirection that fails keeps an assignment from being made. */
	w->scope.unsettled |=
		node->redirects && (!exact.args.count || str_eq(exact.args.items->text, "export"));
	struct place before = w->at.place;
	exact.refined |= count > 0;
	walk_run(w, &exact, &input);
	for (size_t i = 0; i < count; i++) {
		/* What the other guesses assign joins what the first did. */
		bool *outer = i ? scope_branch(&w->scope) : NULL;
		const char *likeliest = w->echoed;
		walk_guess(w, &guesses[i], &input, &before);
		if (i) {
			scope_join(&w->scope, outer);
			w->echoed = likeliest;
		}
	}
	for (size_t i = 0; i < (count ?: 1); i++)
		walk_call(w, count ? &guesses[i] : &exact);
}

/* What a pipe gets from the commands that were visited since the count of downloads was this. */
static struct arg output_since(const struct walker *w, size_t downloads)
{
	struct arg output = arg_roughly(w->echoed);
	output.downloaded = w->at.input.downloaded || w->downloads > downloads;
	return output;
}

static void walk_pipeline(struct walker *w, const struct node *node)
{
	struct context outer = w->at;
	size_t downloads = w->downloads;
	for (const struct node *stage = node->children; stage; stage = stage->next) {
		w->at.concurrent = true;
		w->at.captured |= stage->next != NULL;
		w->echoed = NULL;
		walk_branch(w, stage);
		w->at = outer;
		w->at.input = output_since(w, downloads);
	}
	w->at = outer;
}

/* Afterwards the shell may be wherever it was after any command that could have been the last. */
static void walk_choices(struct walker *w, const struct node *node)
{
	bool conditional = w->at.conditional;
	struct place passed = { 0 };
	for (const struct node *child = node->children; child; child = child->next) {
		bool sure = child == node->children && node->kind == NODE_CHAIN;
		if (!sure) {
			place_include(&passed, &w->at.place);
			w->at.conditional = true;
		}
		if (node->kind != NODE_CHAIN)
			place_include(&w->at.place, &passed);
		(sure ? walk_node : walk_branch)(w, child);
	}
	place_include(&w->at.place, &passed);
	w->at.conditional = conditional;
}

static void walk_for(struct walker *w, struct arena *a, const struct node *node)
{
	const struct word *name = node->words;
	struct args values = { 0 };
	for (const struct word *word = name->next; word; word = word->next)
		expand_word(walk_scope(w), a, word, true, &values);
	for (size_t i = 0; i < values.count && i < LOOP_VALUES_MAX; i++) {
		struct context outer = w->at;
		w->at.conditional = true;
		scope_set(&w->scope, &w->lasting, name->source, name->size, values.items[i]);
		walk_replay(w, node->children);
		w->at = outer;
	}
	/* The loop assigns to its variable, which may be one that matters, such as PATH. */
	struct arg assignment =
		arg_of(ARENA_FORMAT(a, "%.*s=" HOLE, (int)name->size, name->source));
	assignment.size = name->size;
	walk_run(w, &(struct run){ a, { &assignment, 1 }, .basis = w->at.basis }, &arg_unknown);
	bool refined = TAKE(w->at.refined, w->at.refined || values.count);
	walk_choices(w, node);
	w->at.refined = refined;
}

static void walk_function(struct walker *w, const struct node *node)
{
	struct context outer = w->at;
	struct args positional = TAKE(w->scope.positional, (struct args){ 0 });
	bool open = TAKE(w->scope.open, true);
	w->at.function = node;
	w->at.refined = true;
	w->at.concurrent = w->at.conditional = false;
	walk_branch(w, node->children);
	w->at = outer;
	w->scope.positional = positional;
	w->scope.open = open;
	if (w->function_count < COUNT(w->functions) && node->words->size)
		w->functions[w->function_count++] = node;
}

/* A first visit that reaches a limit makes the line too complex. A replay only refines guesses, so
 * it just stops. */
static bool may_enter(struct walker *w)
{
	bool too_deep = w->node_depth >= NODE_DEPTH_MAX;
	if (!w->replay_depth)
		return budget_spend(&w->scope.budget, too_deep ? SIZE_MAX : 0);
	if (too_deep || !w->replays_left || w->scope.budget < w->replay_floor)
		return false;
	w->replays_left--;
	return true;
}

/* Whether each command in a node runs at most once, and in the order in which it is visited. */
static bool is_straight(const struct node *node)
{
	return node->kind == NODE_SIMPLE ||
	       (!node->words && node->kind != NODE_BRANCHES && !node->redirects);
}

static void walk_node(struct walker *w, const struct node *node)
{
	if (!node || !may_enter(w))
		return;
	w->node_depth++;
	AUTO(arena) struct arena a = { 0 };
	struct context outer = w->at;
	bool forks = node->background || node->kind == NODE_SUBSHELL;
	bool *outer_branch = forks ? scope_branch(&w->scope) : NULL;
	w->at.concurrent |= node->background;
	w->scope.unsettled |= !is_straight(node);
	size_t downloads = w->downloads;
	bool has_sinks = walk_has_sinks(node);
	w->at.captured |= has_sinks;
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
	if (has_sinks)
		walk_sinks(w, node, output_since(w, downloads));
	if (forks) {
		scope_join(&w->scope, outer_branch);
		w->at = outer;
	}
	w->at.input = outer.input;
	w->at.captured = outer.captured;
	w->node_depth--;
}

bool walk_line(const struct walk_start *start, const struct walk_ops *ops, void *data)
{
	size_t size = strlen(start->text);
	if (size > WALK_SIZE_MAX)
		return false;
	size_t budget = BUDGET_BASE + BUDGET_PER_BYTE * size;
	struct walker w = {
		ops,
		data,
		.scope = { start->env, start->home, start->worktree,
			   .budget = budget < BUDGET_MAX ? budget : BUDGET_MAX },
		.at = { .place = { { start->directory }, 1 },
			.previous = HOLE,
			.input = arg_unknown },
		.git_settings = start->git_settings,
		.start_size = strlen(start->directory),
		.script_bytes_left = 4 * size + (256 << 10),
		.replays_left = REPLAYS_MAX,
	};
	/* `{name}>file` and `coproc name` assign to the name, which the tree does not keep. */
	w.scope.unsettled = strstr(start->text, "}>") || strstr(start->text, "}<") ||
			    strstr(start->text, "coproc");
	w.replay_floor = w.scope.budget / 2;
	struct context first = w.at;
	walk_text(&w, start->text, false, start->text);
	if (start->foreign) {
		w.at = first;
		w.at.basis = BASIS_GUESSED;
		walk_text(&w, powershell_as_bash(&w.lasting, start->text), false, start->text);
	}
	drop_arena(&w.lasting);
	return w.scope.budget;
}
