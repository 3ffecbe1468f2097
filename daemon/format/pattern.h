/* Wildcard patterns: `*` is any run of characters, separators included, and `?` is any one. */
#pragma once

#include "common/scope.h"

/* Stands, in a text, for a run of characters that is not known. */
#define HOLE "\1"

/* Borrows its text, which need not end in a NUL. */
struct pattern {
	const char *text;
	size_t size;
	size_t head, tail; /* how many literal bytes it starts and ends with */
	bool has_any;	   /* holds a `?` */
};

struct pattern pattern_of(const char *text, size_t size);
/* Takes time linear in the text, and never backtracks. */
bool pattern_match(const struct pattern *p, const char *text, size_t size);
bool pattern_match_str(const char *pattern, const char *text);
/* Whether some filling of the text's holes could match. May err towards true. */
bool pattern_could_match(const struct pattern *p, const char *text, size_t size);
/* Roughly which bytes a text holds, one bit for each few. A text can match a pattern only if it
 * has every bit that the pattern needs. */
uint64_t pattern_sketch(const char *text, size_t size);
uint64_t pattern_needs(const struct pattern *p);
#define SKETCH_ANY UINT64_MAX
/* Whether text, used as a pattern, would match only itself. */
bool pattern_is_literal(const char *text);

/* Whether a list of words with spaces between holds this one. NULL is an empty list. */
bool among(const char *list, const char *word);
/* The same, where an entry may be a pattern. */
bool among_patterns(const char *list, const char *word);
