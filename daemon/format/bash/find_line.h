/* What a `find` command line does. */
#pragma once

#include "daemon/format/bash/args.h"

struct find_line {
	struct args roots;
	struct args *commands; /* of -exec and its kin */
	size_t command_count;
	bool selects;	  /* a test picks some files only */
	const char *name; /* the pattern of a `-name` that every file must pass; NULL if none */
	bool deletes;
	bool writes; /* to a file, as -fprint does */
};

/* `args` are those after `find`. */
struct find_line find_line_read(struct arena *a, struct args args);
/* What is found under one root: all its content, or else something in it of which at most the end
 * of the name is known. */
struct arg find_line_found(struct arena *a, const struct find_line *find, size_t root);
