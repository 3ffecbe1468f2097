/* What a command starts in turn: `sudo make` starts `make`, and `sh -c` a script. */
#pragma once

#include "daemon/format/bash/run.h"

struct start {
	enum {
		START_COMMAND, /* `args` */
		START_SCRIPT,  /* `script`, with `args` from $1 on */
		START_PROGRAM, /* `script` is in another language, and is not read */
		START_UNCLEAR, /* something that cannot be told */
	} kind;
	struct args assignments, args;
	struct arg script;
	const char *name;      /* the script's $0, if that is given */
	const char *directory; /* where it starts, if not in the same place */
	bool same_shell;       /* so that its `cd` and assignments last */
	enum basis basis;
	bool refined; /* as in a run */
	bool posix;   /* the shell may be dash */
};

struct starts {
	struct start *items;
	size_t count;
	bool nothing_else; /* starting these is all that the command does */
};

/* `input` is what the command would find on stdin. */
struct starts wrappers_unwrap(const struct run *run, const struct arg *input);
/* Whether a program runs whatever it is given, as a wrapper, a shell or an interpreter does. */
bool wrappers_include(const char *program);
