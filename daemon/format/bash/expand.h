/* What words expand to, as far as that is known without running anything. */
#pragma once

#include "daemon/format/bash/scope.h"
#include "daemon/format/bash/syntax.h"

/* Appends the words that one word becomes. With `guess`, holes are filled where there is a clue. */
void expand_word(struct scope *s, struct arena *a, const struct word *word, bool guess,
		 struct args *out);
/* The same where the shell makes no more than one word: an assignment or a here-document. */
struct arg expand_single(struct scope *s, struct arena *a, const struct word *word, bool guess);
