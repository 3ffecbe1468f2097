/* Bash's grammar: lists, pipelines, compound commands and redirections. */
#include "daemon/format/bash/scanner.h"

#include <ctype.h>

static struct node *read_command(struct scanner *s);

static struct node *node_new(struct scanner *s, int kind, struct node *children)
{
	scan_spend(s, SCAN_PIECE_COST);
	struct node *node = ARENA_NEW(s->arena, struct node);
	node->kind = kind;
	node->children = children;
	return node;
}

static bool accept_keyword(struct scanner *s, const char *keyword)
{
	const char *start = s->at;
	if (scan_peek(s) == *keyword && scan_accept(s, keyword) && scan_ends_word(scan_peek(s)) &&
	    !scan_sees(s, "<(") && !scan_sees(s, ">("))
		return true;
	s->at = start;
	return false;
}

static bool sees_keyword(struct scanner *s, const char *keyword)
{
	const char *start = s->at;
	bool seen = accept_keyword(s, keyword);
	s->at = start;
	return seen;
}

static void expect_keyword(struct scanner *s, const char *keyword)
{
	if (!accept_keyword(s, keyword))
		scan_fail(s, "a compound command is not complete");
}

static struct word *expect_word(struct scanner *s)
{
	scan_blanks(s);
	struct word *word = word_read(s, WORD_ARGUMENT);
	if (word)
		return word;
	scan_fail(s, "a word is missing");
	word = ARENA_NEW(s->arena, struct word);
	word->source = "";
	return word;
}

static const struct redirection {
	const char *token;
	int kind;
} redirections[] = {
	{ "<<<", REDIRECT_TEXT },  { "<<-", REDIRECT_TEXT },   { "<<", REDIRECT_TEXT },
	{ "<&", REDIRECT_COPY },   { "<>", REDIRECT_APPEND },  { "<", REDIRECT_READ },
	{ ">>", REDIRECT_APPEND }, { ">&", REDIRECT_COPY },    { ">|", REDIRECT_WRITE },
	{ ">", REDIRECT_WRITE },   { "&>>", REDIRECT_APPEND }, { "&>", REDIRECT_WRITE },
};

/* Moves past the `2` or `{name}` before a redirection's operator. True if it is not stdin. */
static bool skip_descriptor(struct scanner *s)
{
	bool other = false;
	if (scan_accept(s, "{")) {
		for (char c; isalnum((unsigned char)(c = scan_peek(s))) || c == '_'; s->at++)
			other = true;
		if (!other || !scan_accept(s, "}"))
			s->at--;
		return true;
	}
	for (; isdigit((unsigned char)scan_peek(s)); s->at++)
		other |= *s->at != '0';
	return other;
}

static bool is_descriptor(const struct word *word)
{
	size_t size = 0;
	while (size < word->size && strchr("0123456789-", word->source[size]))
		size++;
	return size == word->size;
}

/* NULL if none starts here. */
static struct redirect *read_redirect(struct scanner *s)
{
	const char *start = s->at;
	bool both = scan_peek(s) == '&' && !s->posix, other = skip_descriptor(s);
	char c = scan_peek(s);
	const struct redirection *op = redirections, *end = op + COUNT(redirections);
	if ((c != '<' && c != '>' && !both) || scan_sees(s, "<(") || scan_sees(s, ">("))
		op = end;
	while (op < end && !scan_accept(s, op->token))
		op++;
	if (op == end) {
		s->at = start;
		return NULL;
	}
	struct redirect *r = ARENA_NEW(s->arena, struct redirect);
	*r = (struct redirect){ .kind = op->kind, .is_stdin = c == '<' && !other };
	r->target = expect_word(s);
	if (r->kind == REDIRECT_TEXT && op->token[2] != '<')
		scan_await_heredoc(s, r, op->token[2] == '-');
	if (r->kind == REDIRECT_COPY && c == '>' && !other && !is_descriptor(r->target))
		r->kind = REDIRECT_WRITE;
	return r;
}

static struct node *read_body(struct scanner *s)
{
	struct node *list = grammar_list(s);
	if (!list->children)
		scan_fail(s, "a command is missing");
	return list;
}

static void read_group(struct scanner *s, struct node *node)
{
	node->children = read_body(s);
	expect_keyword(s, "}");
}

static void read_if(struct scanner *s, struct node *node)
{
	struct node **link = &node->children;
	do {
		struct node *condition = read_body(s);
		expect_keyword(s, "then");
		condition->next = read_body(s);
		*link = node_new(s, NODE_GROUP, condition);
		link = &(*link)->next;
	} while (accept_keyword(s, "elif"));
	if (accept_keyword(s, "else"))
		*link = read_body(s);
	expect_keyword(s, "fi");
}

static struct node *read_loop_body(struct scanner *s)
{
	scan_lines(s);
	bool braces = accept_keyword(s, "{");
	if (!braces)
		expect_keyword(s, "do");
	struct node *body = read_body(s);
	expect_keyword(s, braces ? "}" : "done");
	return body;
}

static void read_while(struct scanner *s, struct node *node)
{
	struct node *condition = read_body(s);
	condition->next = read_loop_body(s);
	node->children = node_new(s, NODE_GROUP, condition);
}

static void read_for(struct scanner *s, struct node *node)
{
	scan_blanks(s);
	if (scan_accept(s, "((")) {
		node->kind = NODE_BRANCHES;
		node->words = word_read_arithmetic(s, "))");
	} else {
		struct word *last = node->words = expect_word(s);
		scan_lines(s);
		if (accept_keyword(s, "in"))
			for (scan_blanks(s); (last->next = word_read(s, WORD_ARGUMENT));
			     scan_blanks(s))
				last = last->next;
	}
	scan_blanks(s);
	scan_accept(s, ";");
	node->children = read_loop_body(s);
}

static void read_case(struct scanner *s, struct node *node)
{
	struct word *last = node->words = expect_word(s);
	struct node **link = &node->children;
	scan_lines(s);
	expect_keyword(s, "in");
	for (scan_lines(s); !s->failed && !sees_keyword(s, "esac"); scan_lines(s)) {
		scan_accept(s, "(");
		do {
			last = last->next = expect_word(s);
			scan_blanks(s);
		} while (scan_accept(s, "|"));
		scan_expect(s, ")", "a case pattern is not closed");
		*link = grammar_list(s);
		link = &(*link)->next;
		if (!scan_accept(s, ";;&") && !scan_accept(s, ";;") && !scan_accept(s, ";&"))
			break;
	}
	expect_keyword(s, "esac");
}

static void read_test(struct scanner *s, struct node *node)
{
	struct word **link = &node->words;
	enum word_place place = WORD_ARGUMENT;
	for (scan_lines(s); !accept_keyword(s, "]]"); scan_lines(s)) {
		struct word *word = word_read(s, TAKE(place, WORD_ARGUMENT));
		if (word) {
			*TAKE(link, &word->next) = word;
			if (word->size == 2 && memcmp(word->source, "=~", 2) == 0)
				place = WORD_REGEX;
		} else if (scan_peek(s) && strchr("()<>", *s->at)) {
			s->at++;
		} else if (!scan_accept(s, "&&") && !scan_accept(s, "||")) {
			scan_fail(s, "a [[ is not closed");
			return;
		}
	}
}

/* The optional `()` after a function's name, and its body. */
static void read_definition(struct scanner *s, struct node *node)
{
	scan_blanks(s);
	const char *start = s->at;
	if (scan_accept(s, "(")) {
		scan_blanks(s);
		if (!scan_accept(s, ")"))
			s->at = start;
	}
	scan_lines(s);
	node->kind = NODE_FUNCTION;
	node->children = read_command(s);
	if (node->children->kind == NODE_SIMPLE && !s->posix)
		scan_fail(s, "a function has no body");
}

static void read_function(struct scanner *s, struct node *node)
{
	node->words = expect_word(s);
	read_definition(s, node);
}

static void read_coproc(struct scanner *s, struct node *node);

static const struct compound {
	const char *keyword;
	int kind;
	void (*read)(struct scanner *s, struct node *node);
	bool bash_only;
} compounds[] = {
	{ "{", NODE_GROUP, read_group, false },
	{ "if", NODE_BRANCHES, read_if, false },
	{ "while", NODE_BRANCHES, read_while, false },
	{ "until", NODE_BRANCHES, read_while, false },
	{ "for", NODE_FOR, read_for, false },
	{ "case", NODE_BRANCHES, read_case, false },
	{ "select", NODE_FOR, read_for, true },
	{ "[[", NODE_GROUP, read_test, true },
	{ "function", NODE_FUNCTION, read_function, true },
	{ "coproc", NODE_SUBSHELL, read_coproc, true },
};

static const struct compound *sees_compound(struct scanner *s)
{
	char c = scan_peek(s);
	for (const struct compound *k = compounds; k < compounds + COUNT(compounds); k++)
		if (c == *k->keyword && !(k->bash_only && s->posix) && sees_keyword(s, k->keyword))
			return k;
	return NULL;
}

/* A first word is the coprocess's name only if a compound command follows it. */
static void read_coproc(struct scanner *s, struct node *node)
{
	scan_blanks(s);
	const char *start = s->at;
	if (!sees_compound(s)) {
		while (isalnum((unsigned char)scan_peek(s)) || scan_peek(s) == '_')
			s->at++;
		bool whole = scan_ends_word(scan_peek(s));
		scan_blanks(s);
		if (!whole || (!sees_compound(s) && scan_peek(s) != '('))
			s->at = start;
	}
	node->children = read_command(s);
}

static bool sees_list_end(struct scanner *s)
{
	static const char *const closers[] = { "then", "else", "elif", "fi",
					       "do",   "done", "esac", "}" };
	char c = scan_peek(s);
	for (size_t i = 0; i < COUNT(closers); i++)
		if (c == *closers[i] && sees_keyword(s, closers[i]))
			return true;
	return !c || c == ')' || c == ';';
}

static void read_simple(struct scanner *s, struct node *node)
{
	struct word **words = &node->words;
	struct redirect **redirects = &node->redirects;
	for (enum word_place place = WORD_COMMAND;; scan_blanks(s)) {
		if ((*redirects = read_redirect(s))) {
			redirects = &(*redirects)->next;
		} else if ((*words = word_read(s, place))) {
			place = (*words)->assignment ? WORD_COMMAND : WORD_ARGUMENT;
			words = &(*words)->next;
		} else {
			break;
		}
	}
	if (!node->words && !node->redirects)
		scan_fail(s, "a command is missing");
	else if (scan_peek(s) == '(' && node->words && !node->words->next && !node->redirects)
		read_definition(s, node);
}

static void read_parenthesized(struct scanner *s, struct node *node)
{
	const char *start = s->at;
	if (!s->posix && scan_accept(s, "(") && scan_sees_arithmetic(s)) {
		node->kind = NODE_GROUP;
		node->words = word_read_arithmetic(s, "))");
		return;
	}
	s->at = start;
	node->kind = NODE_SUBSHELL;
	node->children = read_body(s);
	scan_expect(s, ")", "a ( is not closed");
}

static struct node *read_command(struct scanner *s)
{
	struct node *node = node_new(s, NODE_SIMPLE, NULL);
	if (!scan_descend(s))
		return node;
	const struct compound *compound = sees_compound(s);
	if (compound) {
		scan_accept(s, compound->keyword);
		node->kind = compound->kind;
		compound->read(s, node);
	} else if (scan_accept(s, "(")) {
		read_parenthesized(s, node);
	} else if (sees_list_end(s)) {
		scan_fail(s, "a command is missing");
	} else {
		read_simple(s, node);
	}
	if (node->kind != NODE_SIMPLE) {
		struct redirect **link = &node->redirects;
		for (scan_blanks(s); (*link = read_redirect(s)); scan_blanks(s))
			link = &(*link)->next;
	}
	s->depth--;
	return node;
}

/* With options other than -p, `time` is left to be read as the program of that name. */
static bool accept_time(struct scanner *s)
{
	const char *start = s->at;
	if (!accept_keyword(s, "time"))
		return false;
	scan_blanks(s);
	accept_keyword(s, "-p");
	scan_blanks(s);
	if (accept_keyword(s, "--") || scan_peek(s) != '-')
		return true;
	s->at = start;
	return false;
}

static struct node *read_pipeline(struct scanner *s)
{
	bool prefixed = false;
	for (; accept_keyword(s, "!") || accept_time(s); scan_blanks(s))
		prefixed = true;
	if (prefixed && strchr(";\n", scan_peek(s)))
		return node_new(s, NODE_GROUP, NULL);
	struct node *first = read_command(s), *last = first;
	while (!scan_sees(s, "||") && scan_accept(s, "|")) {
		scan_accept(s, "&");
		scan_lines(s);
		last = last->next = read_command(s);
	}
	return first == last ? first : node_new(s, NODE_PIPELINE, first);
}

static struct node *read_chain(struct scanner *s)
{
	struct node *first = read_pipeline(s), *last = first;
	while (scan_accept(s, "&&") || scan_accept(s, "||")) {
		scan_lines(s);
		last = last->next = read_pipeline(s);
	}
	return first == last ? first : node_new(s, NODE_CHAIN, first);
}

struct node *grammar_list(struct scanner *s)
{
	struct node *list = node_new(s, NODE_GROUP, NULL), **link = &list->children;
	if (!scan_descend(s))
		return list;
	for (scan_lines(s); !sees_list_end(s); scan_lines(s)) {
		struct node *item = *link = read_chain(s);
		link = &item->next;
		if (scan_sees(s, ";;") || scan_sees(s, ";&"))
			break;
		item->background = scan_accept(s, "&");
		if (!item->background && !scan_accept(s, ";") && scan_peek(s) != '\n')
			break;
	}
	s->depth--;
	return list;
}

struct script syntax_read(struct arena *a, const char *text, size_t size, bool posix,
			  size_t *budget)
{
	struct script script = { 0 };
	struct scanner whole = { .arena = a, .posix = posix, .budget = budget, .script = &script };
	script.root = node_new(&whole, NODE_GROUP, NULL);
	struct node **link = &script.root->children;
	/* Bash stops at an error. Reading on means that one of ours hides no later command. */
	for (const char *end = text + size; !script.too_complex; link = &(*link)->next) {
		struct scanner s = scan_within(&whole, text, end - text);
		*link = grammar_list(&s);
		if (scan_peek(&s))
			scan_fail(&s, "a token is out of place");
		if (s.at == end)
			break;
		text = s.at > text ? s.at : text + 1;
	}
	return script;
}
