/* The position in a script, as shared by the grammar and the reading of words. */
#pragma once

#include "daemon/format/bash/syntax.h"

/* The work of making a node or a part of a word, and of first visiting it. */
enum { SCAN_PIECE_COST = 8 };

struct scanner {
	struct arena *arena;
	const char *at, *end;
	bool posix;
	bool failed; /* from here on the text seems to have ended */
	bool in_substitution;
	unsigned depth;
	size_t *budget;
	struct heredoc *heredocs; /* whose bodies start on the next line */
	size_t heredoc_count;
	struct script *script;
};

/* The next character after any line continuations; 0 at the end. */
static inline char scan_peek(struct scanner *s)
{
	while (s->end - s->at >= 2 && s->at[0] == '\\' && s->at[1] == '\n')
		s->at += 2;
	return s->at < s->end && !s->failed ? *s->at : 0;
}

/* Whether the text goes on with `token`. scan_accept then moves past it. */
bool scan_sees(struct scanner *s, const char *token);
bool scan_accept(struct scanner *s, const char *token);
void scan_expect(struct scanner *s, const char *token, const char *error);
/* Skips blanks and a comment; scan_lines also newlines, with the here-documents after them. */
void scan_blanks(struct scanner *s);
void scan_lines(struct scanner *s);
void scan_fail(struct scanner *s, const char *error);
/* Takes work from the budget, and gives up on the script once that is spent. */
void scan_spend(struct scanner *s, size_t cost);
/* Goes one level deeper, which the caller undoes; false, and nothing to undo, past the limit. */
bool scan_descend(struct scanner *s);
/* A scanner for text that is embedded in s's. */
struct scanner scan_within(const struct scanner *s, const char *text, size_t size);
bool scan_ends_word(char c);
/* Just after `((`: whether `))` closes it, which makes it arithmetic and not two subshells. */
bool scan_sees_arithmetic(struct scanner *s);
/* Has the body that follows this line put in place of r's target, which is the delimiter. */
void scan_await_heredoc(struct scanner *s, struct redirect *r, bool strip_tabs);

enum word_place { WORD_ARGUMENT, WORD_COMMAND, WORD_REGEX };

/* NULL if no word starts here. */
struct word *word_read(struct scanner *s, enum word_place place);
/* Up to and past the `close`, "))" or "]", that matches the opening just passed. */
struct word *word_read_arithmetic(struct scanner *s, const char *close);
/* All that is left, as the body of a here-document. */
struct word *word_read_document(struct scanner *s, bool literal);
/* Commands, up to a token that cannot start one. */
struct node *grammar_list(struct scanner *s);
