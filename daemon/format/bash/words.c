/* Reading one word: quotes, escapes and every kind of expansion. */
#include "daemon/format/bash/scanner.h"
#include "daemon/format/bash/spelling.h"

#include <ctype.h>

struct builder {
	struct scanner *s;
	struct word *word;
	struct part *last;
};

static void read_special(struct builder *b, bool quoted);

static struct builder begin(struct scanner *s)
{
	struct word *word = ARENA_NEW(s->arena, struct word);
	word->source = s->at;
	return (struct builder){ s, word, NULL };
}

static struct word *finish(struct builder *b)
{
	b->word->size = b->s->at - b->word->source;
	return b->word;
}

static struct part *add(struct builder *b, int kind, bool quoted)
{
	scan_spend(b->s, SCAN_PIECE_COST);
	struct part *part = ARENA_NEW(b->s->arena, struct part);
	part->kind = kind;
	part->quoted = quoted;
	*(b->last ? &b->last->next : &b->word->parts) = part;
	return b->last = part;
}

static void add_text(struct builder *b, const char *text, size_t size, bool quoted)
{
	struct part *last = b->last;
	if (!last || last->kind != PART_TEXT || last->quoted != quoted ||
	    last->text + last->size != text)
		add(b, PART_TEXT, quoted)->text = text;
	b->last->size += size;
}

static void take_char(struct builder *b, bool quoted)
{
	add_text(b, b->s->at++, 1, quoted);
}

/* Moves past `close`, and gives the size of what came before it. */
static size_t skip_to(struct scanner *s, char close, bool escapes)
{
	const char *start = s->at;
	while (s->at < s->end && *s->at != close)
		s->at += 1 + (escapes && *s->at == '\\' && s->at + 1 < s->end);
	if (s->at < s->end)
		return s->at++ - start;
	scan_fail(s, "a quote is not closed");
	return s->at - start;
}

/* Text in which only `$`, a backquote and a backslash before one of `escapable` mean anything. */
static void read_expanding(struct builder *b, char close, const char *escapable)
{
	struct scanner *s = b->s;
	add_text(b, s->at, 0, true);
	for (char c; (c = scan_peek(s)) && c != close;) {
		if (c == '$' || c == '`') {
			read_special(b, true);
			continue;
		}
		if (c == '\\' && s->at + 1 < s->end && strchr(escapable, s->at[1]))
			s->at++;
		take_char(b, true);
	}
}

static void read_backquotes(struct builder *b, bool quoted)
{
	struct scanner *s = b->s;
	const char *from = s->at;
	size_t size = skip_to(s, '`', true);
	char *text = arena_alloc(s->arena, size + 1), *end = text;
	for (size_t i = 0; i < size; i++) {
		if (from[i] == '\\' && i + 1 < size &&
		    strchr(quoted ? "$`\\\"" : "$`\\", from[i + 1]))
			i++;
		*end++ = from[i];
	}
	struct scanner inner = scan_within(s, text, end - text);
	add(b, PART_COMMANDS, quoted)->commands = grammar_list(&inner);
	if (scan_peek(&inner))
		scan_fail(&inner, "a token is out of place");
}

static void read_commands(struct builder *b, int kind, bool quoted, const char *close)
{
	struct scanner *s = b->s, inner = scan_within(s, s->at, s->end - s->at);
	inner.in_substitution = true;
	add(b, kind, quoted)->commands = grammar_list(&inner);
	if (inner.heredoc_count)
		scan_fail(&inner, "a here-document has no body");
	scan_expect(&inner, close, "a substitution is not closed");
	s->at = inner.at;
	s->failed = inner.failed;
}

static bool is_name_char(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static struct part *read_name(struct builder *b, bool quoted, bool braced)
{
	struct scanner *s = b->s;
	char c = scan_peek(s);
	const char *start = s->at;
	if (is_name_char(c) && (braced || !isdigit((unsigned char)c))) {
		while (is_name_char(scan_peek(s)))
			s->at++;
	} else if (c && strchr("@*#?-$!0123456789", c) &&
		   !(braced && c == '$' && s->at + 1 < s->end && strchr("({'\"", s->at[1]))) {
		s->at++;
	}
	struct part *part = add(b, PART_PARAMETER, quoted);
	char *name = arena_alloc(s->arena, s->at - start + 1);
	for (part->text = name; start < s->at; start++)
		if (*start != '\\' && *start != '\n')
			name[part->size++] = *start;
	return part;
}

/* Single quotes that pair up, and yet do not stop what is between them from being expanded. */
static void read_weak_quotes(struct builder *b)
{
	struct scanner *s = b->s;
	const char *text = ++s->at;
	struct scanner inner = scan_within(s, text, skip_to(s, '\'', false));
	b->s = &inner;
	read_expanding(b, 0, "$`\\");
	b->s = s;
}

/* The piece that starts with c, inside a `${…}` or brackets. */
static void read_enclosed(struct builder *b, char c, bool quoted, bool weak_quotes)
{
	if (c == '\'' && weak_quotes)
		read_weak_quotes(b);
	else if (!quoted && (scan_accept(b->s, "<(") || scan_accept(b->s, ">(")))
		read_commands(b, PART_PROCESS, false, ")");
	else
		read_special(b, false);
}

/* What follows an operator. A pattern to replace ends at a slash, other than a leading one. */
static struct word *read_operand(struct scanner *s, bool replaced, bool quoted, bool weak_quotes)
{
	struct builder b = begin(s);
	for (char c; (c = scan_peek(s)) && c != '}' && !(replaced && c == '/' && b.last);)
		read_enclosed(&b, c, quoted, weak_quotes);
	return finish(&b);
}

static void read_braced(struct builder *b, bool quoted)
{
	struct scanner *s = b->s;
	if (scan_accept(s, "|") || strchr(" \t\n", scan_peek(s))) {
		read_commands(b, PART_COMMANDS, quoted, "}");
		return;
	}
	struct part *part = read_name(b, quoted, true);
	if (scan_accept(s, "}"))
		return;
	bool colon = scan_accept(s, ":");
	part->op = scan_peek(s);
	bool takes_word = part->op && strchr(colon ? "-=?+" : "-=?+#%/^,", part->op);
	if (takes_word)
		s->at++;
	else if (scan_sees(s, "@P"))
		scan_fail(s, "it expands a value as a prompt, which can run commands");
	else
		part->op = ':';

	bool weak_quotes = !takes_word || (quoted && strchr("-=?+", part->op));
	part->inner = read_operand(s, part->op == '/', quoted, weak_quotes);
	if (scan_accept(s, "/"))
		part->inner->next = read_operand(s, false, quoted, weak_quotes);
	scan_expect(s, "}", "a ${ is not closed");
}

static void read_dollar(struct builder *b, bool quoted)
{
	struct scanner *s = b->s;
	const char *dollar = s->at++;
	char c = scan_peek(s);
	const char *after = s->at;
	if (scan_accept(s, "((") && scan_sees_arithmetic(s)) {
		add(b, PART_NUMBER, quoted)->inner = word_read_arithmetic(s, "))");
		return;
	}
	s->at = after;
	if (scan_accept(s, "(")) {
		read_commands(b, PART_COMMANDS, quoted, ")");
	} else if (scan_accept(s, "{")) {
		read_braced(b, quoted);
	} else if (!s->posix && scan_accept(s, "[")) {
		add(b, PART_NUMBER, quoted)->inner = word_read_arithmetic(s, "]");
	} else if (!quoted && !s->posix && scan_accept(s, "'")) {
		const char *text = spelling_unescape(s->arena, after + 1, skip_to(s, '\'', true));
		add_text(b, text, strlen(text), true);
	} else if (is_name_char(c) || (c && strchr("@*#?-$!", c))) {
		read_name(b, quoted, false);
	} else if (quoted || c != '"') {
		add_text(b, dollar, 1, quoted);
	}
}

/* One character, escape, quotation or expansion. */
static void read_special(struct builder *b, bool quoted)
{
	struct scanner *s = b->s;
	char c = *s->at;
	if (c == '\\') {
		s->at += s->at + 1 < s->end;
		take_char(b, true);
	} else if (c == '\'') {
		const char *text = ++s->at;
		add_text(b, text, skip_to(s, '\'', false), true);
	} else if (c == '"') {
		s->at++;
		read_expanding(b, '"', "$`\\\"");
		scan_expect(s, "\"", "a quote is not closed");
	} else if (c != '$' && c != '`') {
		take_char(b, quoted);
	} else if (scan_descend(s)) {
		if (scan_accept(s, "`"))
			read_backquotes(b, quoted);
		else
			read_dollar(b, quoted);
		s->depth--;
	}
}

/* Up to the bracket that matches the one just passed. */
static struct word *read_bracketed(struct scanner *s, char open, char close, bool arithmetic)
{
	struct builder b = begin(s);
	size_t depth = 0;
	for (char c; (c = scan_peek(s)) && (c != close || depth);) {
		depth += (c == open) - (c == close);
		read_enclosed(&b, c, arithmetic, arithmetic);
	}
	return finish(&b);
}

struct word *word_read_arithmetic(struct scanner *s, const char *close)
{
	struct word *word = read_bracketed(s, *close == ']' ? '[' : '(', *close, true);
	scan_expect(s, close, "a bracket is not closed");
	return word;
}

struct word *word_read_document(struct scanner *s, bool literal)
{
	struct builder b = begin(s);
	if (literal)
		add_text(&b, s->at, s->end - s->at, true);
	else
		read_expanding(&b, 0, "$`\\");
	s->at = s->end;
	return finish(&b);
}

static void read_array(struct builder *b)
{
	struct scanner *s = b->s;
	if (!scan_descend(s))
		return;
	struct word **link = &add(b, PART_OPAQUE, true)->inner;
	for (scan_lines(s); (*link = word_read(s, WORD_ARGUMENT)); scan_lines(s))
		link = &(*link)->next;
	scan_expect(s, ")", "an array is not closed");
	s->depth--;
}

/* The `name=` or `name[subscript]+=` that a word may start with. */
static void read_assigned_name(struct builder *b, enum word_place place)
{
	struct scanner *s = b->s;
	if (isdigit((unsigned char)scan_peek(s)))
		return;
	while (is_name_char(scan_peek(s)))
		take_char(b, false);
	if (!b->last)
		return;
	if (place == WORD_COMMAND && !s->posix && scan_accept(s, "["))
		add(b, PART_OPAQUE, true)->inner = word_read_arithmetic(s, "]");
	if (scan_sees(s, "+=") && scan_peek(s))
		take_char(b, false);
	if (scan_peek(s) != '=')
		return;
	take_char(b, false);
	b->word->assignment = place == WORD_COMMAND;
	if (scan_accept(s, "("))
		read_array(b);
}

static bool accept_extglob(struct scanner *s, enum word_place place)
{
	const char *start = s->at;
	if (place == WORD_REGEX)
		return scan_accept(s, "(");
	if (!strchr("?*+@!", *s->at))
		return false;
	s->at++;
	if (scan_accept(s, "(") && scan_peek(s) != ')')
		return true;
	s->at = start;
	return false;
}

struct word *word_read(struct scanner *s, enum word_place place)
{
	char c = scan_peek(s);
	bool regex = place == WORD_REGEX;
	if (scan_ends_word(c) && !scan_sees(s, "<(") && !scan_sees(s, ">(") &&
	    !(regex && (c == '(' || c == '|')))
		return NULL;
	struct builder b = begin(s);
	if (!regex)
		read_assigned_name(&b, place);
	while ((c = scan_peek(s))) {
		if ((c == '<' && scan_accept(s, "<(")) || (c == '>' && scan_accept(s, ">("))) {
			read_commands(&b, PART_PROCESS, true, ")");
			b.last->op = c;
		} else if (accept_extglob(s, place)) {
			add(&b, PART_EXTGLOB, false)->inner = read_bracketed(s, '(', ')', false);
			scan_expect(s, ")", "a pattern is not closed");
		} else if (scan_ends_word(c) && !(regex && c == '|')) {
			break;
		} else {
			read_special(&b, false);
		}
	}
	return finish(&b);
}
