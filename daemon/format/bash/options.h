/* Telling a command's options from its operands, as getopt would. */
#pragma once

#include "daemon/format/bash/args.h"

/* Options by letter, and by long name with spaces between. Either may be NULL. */
struct option_set {
	const char *letters, *names;
};

struct flag {
	char letter;	  /* 0 for a long option */
	const char *name; /* of a long one, as written, so perhaps abbreviated */
	struct arg value; /* its text is NULL if there is none */
};

struct options {
	struct flag *flags;
	size_t flag_count;
	struct args operands;
	bool has_dashes;
	size_t before_dashes; /* how many operands come before `--` */
	bool unclear;	      /* an option or its value may expand to more words */
};

/* `valued` are the options that take a value. With `in_order`, the first operand ends options. */
struct options options_read(struct arena *a, struct args args, struct option_set valued,
			    bool in_order);
bool flag_is(const struct flag *f, struct option_set set);
/* The last of the options that is in the set, or NULL. */
const struct flag *options_find(const struct options *o, struct option_set set);
#define OPTION(o, letters, names) options_find((o), (struct option_set){ (letters), (names) })
/* Visits each of the options that is in the set, in order. */
#define EACH_OPTION(each, o, letters, names)                                                       \
	for (const struct flag *(each) = (o)->flags; (each) < (o)->flags + (o)->flag_count;        \
	     (each)++)                                                                             \
		if (flag_is(each, (struct option_set){ (letters), (names) }))
/* The text of an operand; "" past the last. */
const char *options_operand(const struct options *o, size_t index);
