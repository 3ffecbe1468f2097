/* Finding out whether Git wrote all that it had to. It does not always say so by its exit status,
 * and a pipe hides that when it does. */
#pragma once

#include "daemon/process/git_inquiry.h"

struct git_outcome;

/* Just before the judged line starts. NULL if there will be nothing to check, or `judged` is NULL.
 */
struct git_outcome *git_outcome_begin(struct git_facts *judged, struct authority *a);
/* Once the line has ended. False if there is nothing to ask Git, and so no failure. Otherwise calls
 * back once, never before this returns: with NULL, or with what is wrong and the state that the
 * repository is in. */
bool git_outcome_check(struct git_outcome *take_o, void (*done)(void *data, const char *failure),
		       void *data);
/* For a line that never ran. Takes NULL too. */
void git_outcome_free(struct git_outcome *o);
