/* Brace expansion, on a word that has been flattened to text. */
#pragma once

#include "common/strv.h"

/* In a flattened word these stand for what is active, being unquoted. */
enum { MARK_OPEN = 2, MARK_COMMA, MARK_CLOSE, MARK_TILDE, MARK_GLOB, MARK_SPLIT };

/* Appends the words that `flat` becomes. Takes its work, in bytes, from the budget, and stops when
 * that is 0. */
void braces_expand(const char *flat, size_t *budget, struct strv *out);
