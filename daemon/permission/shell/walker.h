/* The state of a walk, as shared by the visiting of nodes and of the commands in them. */
#pragma once

#include "daemon/format/bash/expand.h"
#include "daemon/permission/shell/walk.h"
#include "daemon/permission/shell/wrappers.h"

#define DECLARING_BUILTINS "export declare local readonly typeset"

/* What a subshell inherits, and cannot change for its parent. */
struct context {
	struct place place;
	const char *previous; /* for `cd -` and popd */
	struct arg input;
	const struct node *function; /* being defined */
	bool concurrent;	     /* it has forked since that function began */
	bool conditional;	     /* it has branched since then */
	bool captured;		     /* a pipe or a substitution takes in what is printed */
	bool refined;		     /* as in a run */
	enum basis basis;
};

struct walker {
	const struct walk_ops *ops;
	void *data;
	struct arena lasting;
	struct scope scope;
	struct context at;
	struct git_settings *git_settings;
	const struct node *functions[32];
	size_t function_count;
	size_t downloads;   /* how many have been seen */
	const char *echoed; /* what the last command printed, if there is a clue */

	size_t start_size; /* of the directory where the line starts */
	size_t script_bytes_left;
	size_t replays_left, replay_floor; /* nodes to visit again, and the budget to leave alone */
	unsigned node_depth, start_depth, replay_depth;
};

/* walk.c */
/* Reads a script and visits it. `piece` is what to name if it cannot be read. */
void walk_text(struct walker *w, const char *text, bool posix, const char *piece);
/* Visits a node that runs in a subshell. */
void walk_apart(struct walker *w, const struct node *node);
/* Visits a body again, now that more is known of its variables, its place or its input. */
void walk_replay(struct walker *w, const struct node *body);

/* walk_words.c */
/* The budget that an argument or a redirection takes here, besides its own bytes. */
size_t walk_word_cost(const struct walker *w);
/* The scope, made ready to expand words in the current place. */
struct scope *walk_scope(struct walker *w);
/* Turns guesses to other values that their variables may hold. False, and back at the likeliest,
 * once there are no more. */
bool walk_next_choice(struct walker *w);
/* Visits the substitutions in a list of words. */
void walk_words(struct walker *w, struct word *word);
/* Reports each file, and leaves in w->at.input what stdin becomes. */
void walk_redirects(struct walker *w, struct arena *a, const struct redirect *r);
/* Whether a node has a >(...), which walk_sinks visits again with what the node has put out. */
bool walk_has_sinks(const struct node *node);
void walk_sinks(struct walker *w, const struct node *node, struct arg output);

/* walk_run.c */
/* Completes and reports a run, notes its effects on the shell, and visits what it starts. */
void walk_run(struct walker *w, struct run *run, const struct arg *input);
void walk_start(struct walker *w, const struct run *run, const struct start *start,
		const struct arg *input);
void walk_unreadable(struct walker *w, const struct run *run, const char *why);

/* walk_variables.c */
/* Notes what a run does to the shell's variables and positional parameters. */
void walk_variables(struct walker *w, const struct run *run, const struct arg *input);
