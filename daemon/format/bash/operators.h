/* What the operators of ${...} make of a value. Each result is a guess, with a HOLE for what cannot
 * be told. A pattern that is not known may match nothing, and so leaves the value as it is. */
#pragma once

#include "daemon/format/bash/arena.h"

/* No longer value is worked on. The work grows with the square of its size, at worst. */
enum { OPERATOR_VALUE_MAX = 256 };

/* ${value%pattern} and ${value#pattern}. */
const char *operator_trim(struct arena *a, const char *value, const char *pattern, bool from_end,
			  bool longest);
/* ${value/pattern/with}. `mode` is the `/`, `#` or `%` before the pattern, or 0. */
const char *operator_replace(struct arena *a, const char *value, char mode, const char *pattern,
			     const char *with);
/* ${value^} and ${value,} or, with `all`, their doubled forms. */
const char *operator_recase(struct arena *a, const char *value, bool upper, bool all);
/* ${value:1:2}, ${value[1]} and ${value@L}, by what follows the name and any colon. */
const char *operator_select(struct arena *a, const char *value, const char *selector);
