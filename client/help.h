/* Help text, made from the tables of verbs.h. */
#pragma once

#include "client/verbs.h"
#include "common/buf.h"

/* Prints help on a verb, on a group of verbs, or ("") on everything. */
bool help_print(const char *topic, struct err *e);
/* These append no last newline: what follows a verb, what it does, and `-x, --name VALUE`. */
void help_add_synopsis(struct buf *out, const struct verb *v);
void help_add_description(struct buf *out, const struct verb *v);
void help_add_option(struct buf *out, const struct option *o);
