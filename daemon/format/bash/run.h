/* One simple command that a line would run. */
#pragma once

#include "daemon/format/bash/options.h"

/* The directories that a command may run in, likeliest first. One that is not known is a HOLE. */
struct place {
	const char *directories[6];
	size_t count;
};

/* On what grounds a command is reported, from the firmest down. */
enum basis {
	BASIS_PLAIN,
	BASIS_IMPLIED, /* a tool runs it as part of its own job, so it needs no allow of its own */
	BASIS_GUESSED, /* it may run, but is not what the line plainly says */
};

struct run {
	struct arena *arena; /* lasts as long as the run does */
	struct args assignments;
	struct args args;    /* empty if there are only assignments */
	const char *program; /* the first argument, less its directory; "" if there is none */
	const char *written; /* as the line spells it */
	struct place place;
	/* These two are the whole line's. Whoever judges the run takes that work from the budget.
	 */
	size_t *budget;
	struct git_settings *git_settings;
	enum basis basis;
	bool refined;	 /* a guess, which is reported too, fills its holes as far as can be done */
	bool hands_over; /* its arguments are another command's, which is reported after it */
	bool wraps;	 /* and it does nothing else */
};

/* A run as it was written, or else with its words' values. */
const char *run_text(const struct run *run, bool as_written);
/* options_read, for the arguments after the program. */
struct options run_options(const struct run *run, struct option_set valued, bool in_order);
/* Adds the other's directories, as far as there is room. */
void place_include(struct place *place, const struct place *other);

/* What a command does to a file. */
enum access {
	ACCESS_NONE,
	ACCESS_MAYBE, /* a word that an unknown program may take for a file */
	ACCESS_LOOK,  /* its name or metadata, not its content */
	ACCESS_READ,
	ACCESS_CHANGE,
	ACCESS_OVERWRITE,
	ACCESS_OWN, /* owner or mode */
	ACCESS_MOVE,
	ACCESS_REMOVE,
};

struct operand {
	struct arg arg;
	enum access access;
	bool recursive;
};

struct operands {
	struct operand *items;
	size_t count;
};
