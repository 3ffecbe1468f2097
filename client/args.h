/* Reading a command line against the tables of verbs.h. */
#pragma once

#include "client/verbs.h"
#include "common/buf.h"
#include "common/json.h"

struct args {
	const struct verb *verb;       /* NULL if the words stop short of one */
	char *const *words;	       /* the whole command line, borrowed */
	struct buf name;	       /* the verb's words, as far as they were read */
	const char *values[OPT_COUNT]; /* borrowed from argv; "" for a switch, NULL if absent */
	struct strv files, operands;
	bool options_ended;
	const struct option *unfinished; /* the last word, if it lacks its value */
};

/* words ends with NULL, and leaves out the program's name. On failure *a, which starts zeroed,
 * holds what was understood up to there. */
bool args_parse(struct args *a, char *const *words, struct err *e);
void drop_args(struct args *a);

/* The value of a numeric option. */
double args_number(const struct args *a, enum option_id id, double fallback);
bool args_want_json(const struct args *a);
/* Sets a member to an option's value, if that was given. */
void args_copy(const struct args *a, enum option_id id, json_object *object, const char *key);
