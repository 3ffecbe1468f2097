/* The state of a walk, as shared by the visiting of nodes and of the commands in them. */
#pragma once

#include "daemon/gate/shell/expand.h"
#include "daemon/gate/shell/walk.h"

#define DECLARING_BUILTINS "export declare local readonly typeset"

/* What a subshell inherits, and cannot change for its parent. */
struct context {
	struct place place;
	const char *previous; /* for `cd -` and popd */
	struct arg input;
	const struct node *function; /* being defined */
	bool concurrent;	     /* it has forked since that function began */
	bool conditional;	     /* it has branched since then */
	bool guessed;
};

struct walker {
	const struct walk_ops *ops;
	void *data;
	struct arena lasting;
	struct scope scope;
	struct context at;
	const struct node *functions[32];
	size_t function_count;
	size_t downloads;   /* how many have been seen */
	const char *echoed; /* what the last command printed, if there is a clue */

	size_t start_size; /* of the directory where the line starts */
	size_t script_bytes_left;
	size_t replays_left, replay_floor; /* nodes to visit again, and the budget to leave alone */
	unsigned node_depth, start_depth, replay_depth;
};

/* The budget that an argument or a redirection takes here, besides its own bytes. */
size_t walk_word_cost(const struct walker *w);
/* Reads a script and visits it. `piece` is what to name if it cannot be read. */
void walk_text(struct walker *w, const char *text, bool posix, const char *piece);
/* Completes and reports a run, notes its effects on the shell, and visits what it starts. */
void walk_run(struct walker *w, struct run *run, const struct arg *input);
