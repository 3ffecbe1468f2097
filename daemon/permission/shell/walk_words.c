/* Visiting the words of a node: their substitutions, and the files that redirections name. */
#include "daemon/permission/shell/walker.h"

enum { WORD_COST = 16, GUESSES_MAX = 4, OUTPUT_MAX = 4096 };

/* Within other text, what was fetched is more likely data than code. */
static bool is_saved_download(const struct walker *w, const struct word *word)
{
	const struct part *p = word->parts;
	if (p && p->kind == PART_TEXT && !p->size)
		p = p->next;
	return p && !p->next && p->kind == PART_PARAMETER &&
	       scope_holds_download(&w->scope, p->text);
}

/* The commands of a word that is a >(...); NULL for any other. */
static const struct node *sink_of(const struct word *word)
{
	const struct part *p = word->parts;
	return p && p->kind == PART_PROCESS && p->op == '>' ? p->commands : NULL;
}

static void walk_substitution(struct walker *w, struct part *p)
{
	struct context outer = w->at;
	w->at.captured = true;
	if (p->op == '>')
		w->at.input = arg_unknown;
	w->echoed = NULL;
	walk_apart(w, p->commands);
	w->at = outer;
	const char *output = TAKE(w->echoed, NULL);
	size_t size = output ? strnlen(output, OUTPUT_MAX) : OUTPUT_MAX;
	while (size && size < OUTPUT_MAX && output[size - 1] == '\n')
		size--;
	p->text = size < OUTPUT_MAX ? arena_copy(&w->lasting, output, size) : NULL;
}

/* Arithmetic can assign, and an expansion that fails skips the assignments after it. */
static bool unsettles(const struct part *p)
{
	return p->kind == PART_NUMBER || p->kind == PART_OPAQUE ||
	       (p->kind == PART_PARAMETER && (!*p->text || p->op == '=' || p->op == ':'));
}

void walk_words(struct walker *w, struct word *word)
{
	for (; word && budget_spend(&w->scope.budget, 1); word = word->next) {
		size_t downloads = w->downloads;
		for (struct part *p = word->parts; p; p = p->next) {
			if (p->kind == PART_COMMANDS || p->kind == PART_PROCESS)
				walk_substitution(w, p);
			else if (p->kind != PART_TEXT)
				walk_words(w, p->inner);
			w->scope.open |= p->kind == PART_PARAMETER && p->op == '=';
			w->scope.unsettled |= unsettles(p);
		}
		w->downloads += is_saved_download(w, word);
		word->downloaded = w->downloads > downloads;
	}
}

struct scope *walk_scope(struct walker *w)
{
	w->scope.directory = w->at.place.directories[0];
	w->scope.previous = w->at.previous;
	return &w->scope;
}

/* Any word may be judged as a path, which is as long as the line has made its directory. */
size_t walk_word_cost(const struct walker *w)
{
	size_t size = strlen(w->at.place.directories[0]);
	return WORD_COST + (size > w->start_size ? size - w->start_size : 0);
}

bool walk_next_choice(struct walker *w)
{
	struct scope *s = &w->scope;
	bool more = TAKE(s->has_more_choices, false) && s->choice + 1 < GUESSES_MAX &&
		    s->budget > w->replay_floor;
	s->choice = more ? s->choice + 1 : 0;
	return more;
}

static void report_files(struct walker *w, struct arena *a, const struct redirect *r, bool guess)
{
	static const enum access accesses[] = { [REDIRECT_READ] = ACCESS_READ,
						[REDIRECT_WRITE] = ACCESS_OVERWRITE,
						[REDIRECT_APPEND] = ACCESS_CHANGE };
	struct args names = { 0 };
	expand_word(walk_scope(w), a, r->target, guess, &names);
	struct run within = { a, .program = "", .place = w->at.place, .budget = &w->scope.budget,
			      .basis = guess ? BASIS_GUESSED : w->at.basis };
	within.written = ARENA_FORMAT(a, "%c %.*s", r->kind == REDIRECT_READ ? '<' : '>',
				      (int)r->target->size, r->target->source);
	size_t cost = walk_word_cost(w) + r->target->size;
	for (size_t i = 0; i < names.count && budget_spend(&w->scope.budget, cost); i++)
		w->ops->on_redirect(w->data, &within,
				    &(struct operand){ names.items[i], accesses[r->kind], false });
}

static struct arg input_from(struct walker *w, struct arena *a, const struct redirect *r,
			     struct arg exact)
{
	const struct part *first = r->target->parts;
	if (r->kind != REDIRECT_TEXT)
		return arg_roughly(first && first->kind == PART_PROCESS ? first->text : NULL);
	if (arg_is_known(&exact))
		return exact;
	return arg_roughly(expand_single(walk_scope(w), a, r->target, true).text);
}

void walk_redirects(struct walker *w, struct arena *a, const struct redirect *r)
{
	for (; r && w->scope.budget; r = r->next) {
		walk_words(w, r->target);
		struct arg exact = expand_single(walk_scope(w), a, r->target, false);
		if (r->is_stdin) {
			w->at.input = input_from(w, a, r, exact);
			w->at.input.downloaded = exact.downloaded;
		}
		if (r->kind == REDIRECT_TEXT || r->kind == REDIRECT_COPY)
			continue;
		report_files(w, a, r, false);
		for (bool more = !arg_is_known(&exact); more; more = walk_next_choice(w))
			report_files(w, a, r, true);
	}
}

bool walk_has_sinks(const struct node *node)
{
	for (const struct word *word = node->words; word; word = word->next)
		if (sink_of(word))
			return true;
	for (const struct redirect *r = node->redirects; r; r = r->next)
		if (sink_of(r->target))
			return true;
	return false;
}

static void feed(struct walker *w, const struct node *sink, struct arg input)
{
	if (!sink)
		return;
	struct context outer = w->at;
	w->at.input = input;
	walk_replay(w, sink);
	w->at = outer;
}

void walk_sinks(struct walker *w, const struct node *node, struct arg output)
{
	const char *echoed = w->echoed;
	for (const struct word *word = node->words; word; word = word->next)
		feed(w, sink_of(word), output);
	for (const struct redirect *r = node->redirects; r; r = r->next)
		feed(w, sink_of(r->target), output);
	w->echoed = echoed;
}
