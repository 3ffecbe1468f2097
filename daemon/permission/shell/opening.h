/* What the functions that open each kind of wrapper share. */
#pragma once

#include "daemon/permission/shell/wrappers.h"

struct opening {
	const struct run *run;
	struct arena *arena;
	const struct arg *input;
	const struct wrapper *wrapper;
	struct options options; /* up to the first operand */
	const char *directory;
	struct starts starts;
};

typedef void open_fn(struct opening *o);

struct wrapper {
	const char *names; /* patterns */
	open_fn *open;
	struct option_set valued;
	struct option_set idle;	     /* with one of these, nothing is started */
	struct option_set directory; /* its value is where the command starts */
	struct option_set script;    /* its value is the script to run */
	const char *verbs;	     /* if any, it is a wrapper only after one of these */
	const char *marks;	     /* the command follows one of these */
	unsigned skips;		     /* operands before the command */
	enum {
		WRAPPER_ACTIVE,
		WRAPPER_PLAIN,	     /* leaves no trace of its own, and lends no other authority */
		WRAPPER_INTERPRETER, /* of another language */
		WRAPPER_TOOL,	     /* has a job of its own, and starts a command only at times */
	} kind;
	bool same_shell;
};

/* Each result is valid until the next start is added. */
struct start *opening_add(struct opening *o, int kind);
struct start *opening_add_command(struct opening *o, struct args args);
struct start *opening_add_script(struct opening *o, struct arg script);
/* The words, joined, are the script. */
struct start *opening_add_joined(struct opening *o, struct args words);
/* The words after the first that is one of `marks`; none if there is no such word. */
struct args opening_words_after(const struct opening *o, const char *marks);
/* Reads the options anew, from after the first operand. */
void opening_skip_verb(struct opening *o);
/* The same arguments with another first one. */
struct args opening_renamed(struct opening *o, struct args args, const char *first);

/* open_commands.c */
open_fn open_command, open_environment, open_user_shell, open_joined, open_scripts, open_option,
	open_input, open_terminal, open_marked, open_dashed, open_hash, open_runner, open_manager,
	open_dotenv;
/* open_shells.c */
open_fn open_shell, open_foreign_shell, open_powershell, open_source, open_eval, open_trap,
	open_alias, open_interpreter;
/* open_feeders.c */
open_fn open_xargs, open_parallel, open_find, open_fd;
/* open_git.c */
open_fn open_git, open_dashed_git, open_hub;
