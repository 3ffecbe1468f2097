/* What the functions that unwrap each kind of wrapper share. */
#pragma once

#include "daemon/permission/shell/wrappers.h"

struct unwrap {
	const struct run *run;
	struct arena *arena;
	const struct arg *input;
	const struct wrapper *wrapper;
	struct options options; /* up to the first operand */
	const char *directory;
	struct starts starts;
};

typedef void unwrap_fn(struct unwrap *u);

struct wrapper {
	const char *names; /* patterns */
	unwrap_fn *unwrap;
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
struct start *unwrap_add(struct unwrap *u, int kind);
struct start *unwrap_add_command(struct unwrap *u, struct args args);
struct start *unwrap_add_script(struct unwrap *u, struct arg script);
/* The words, joined, are the script. */
struct start *unwrap_add_joined(struct unwrap *u, struct args words);
/* The words after the first that is one of `marks`; none if there is no such word. */
struct args unwrap_words_after(const struct unwrap *u, const char *marks);
/* Reads the options anew, from after the first operand. */
void unwrap_skip_verb(struct unwrap *u);
/* The same arguments with another first one. */
struct args unwrap_renamed(struct unwrap *u, struct args args, const char *first);

/* unwrap_commands.c */
unwrap_fn unwrap_command, unwrap_environment, unwrap_user_shell, unwrap_joined, unwrap_scripts,
	unwrap_option, unwrap_input, unwrap_terminal, unwrap_marked, unwrap_dashed, unwrap_hash,
	unwrap_runner, unwrap_manager, unwrap_dotenv;
/* unwrap_shells.c */
unwrap_fn unwrap_shell, unwrap_foreign_shell, unwrap_powershell, unwrap_source, unwrap_eval,
	unwrap_trap, unwrap_alias, unwrap_interpreter;
/* unwrap_feeders.c */
unwrap_fn unwrap_xargs, unwrap_parallel, unwrap_find, unwrap_fd;
/* unwrap_git.c */
unwrap_fn unwrap_git, unwrap_dashed_git, unwrap_hub;
