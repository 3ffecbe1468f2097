/* Completing /commands and @files. */
#pragma once

#include "common/strv.h"

/* The word that ends `before`, borrowed, if it is one that can be completed; otherwise NULL. */
const char *completion_word(const char *before);
/* Appends the words that may stand for `word`, sorted. With no directory there are no files. A
 * name that matches nothing there is sought in the directories below. Blocks. */
void completion_find(const char *word, const char *directory, struct strv *out);
/* What they all start with. The caller frees it. */
char *completion_shared(const struct strv *words);
