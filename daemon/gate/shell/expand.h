/* What words expand to, as far as that is known without running anything. */
#pragma once

#include "common/strv.h"
#include "daemon/gate/shell/args.h"
#include "daemon/gate/shell/syntax.h"

/* What a line has set so far. Values serve only as guesses, since the order in which commands run
 * is not certain; a guess can make a verdict stricter, and never looser. */
struct scope {
	const struct strv *env;
	const char *home, *worktree;
	const char *directory;
	struct variable {
		const char *name, *value;
	} variables[64];
	size_t variable_count;
	bool open;		/* a name that is not listed may have been set all the same */
	struct args positional; /* from $1 on, where known */
	size_t budget;		/* bytes of work left; at 0 the line is too complex */
};

/* False once the budget is spent. */
bool scope_spend(struct scope *s, size_t bytes);
/* Keeps copies in `lasting`. */
void scope_set(struct scope *s, struct arena *lasting, const char *name, size_t name_size,
	       const char *value);

/* Appends the words that one word becomes. With `guess`, holes are filled where there is a clue. */
void expand_word(struct scope *s, struct arena *a, const struct word *word, bool guess,
		 struct args *out);
/* The same where the shell makes no more than one word: an assignment or a here-document. */
struct arg expand_single(struct scope *s, struct arena *a, const struct word *word, bool guess);
