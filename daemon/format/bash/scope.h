/* What a line has set so far. Values serve only as guesses, since the order in which commands run
 * is not certain; a guess can make a verdict stricter, and never looser. The exception is a
 * constant: plain text that was surely assigned, in a line where nothing can have changed it. */
#pragma once

#include "common/strv.h"
#include "daemon/format/bash/args.h"
#include "daemon/format/budget.h"

struct scope {
	const struct strv *env;
	const char *home, *worktree;
	const char *directory, *previous;
	struct variable {
		const char *name;
		struct binding *latest;
	} variables[64];
	size_t variable_count;
	bool open;		 /* a name that is not listed may have been set all the same */
	bool unsettled;		 /* any variable may have changed unseen, so none is a constant */
	const char *script_name; /* $0, where known */
	struct args positional;	 /* from $1 on, where known */
	bool *branch_ended;	 /* shared by what the current branch has set */
	size_t choice;		 /* how many doubtful assignments a guess passes over */
	bool has_more_choices;	 /* set by a guess that could have passed over another */
	size_t budget;		 /* bytes of work left; at 0 the line is too complex */
};

/* Keeps copies in `lasting`. */
void scope_set(struct scope *s, struct arena *lasting, const char *name, size_t name_size,
	       struct arg value);
/* Makes a constant of what scope_set has just been given, if the shell would keep it as it is. */
void scope_settle(struct scope *s, const char *name, size_t name_size);
/* NULL unless it is one. */
const char *scope_constant(const struct scope *s, const char *name);
/* Whether the shell itself sets or guards a variable. */
bool scope_is_special(const char *name);
bool scope_has(const struct scope *s, const char *name);
/* A HOLE where there is no clue, and NULL for a variable that is surely not set. */
const char *scope_guess(struct scope *s, const char *name);
bool scope_holds_download(const struct scope *s, const char *name);

/* A branch may not run, or runs in a subshell. What it sets holds within it and is doubtful after
 * it, so that earlier values count again. The join takes what the matching branch returned. */
bool *scope_branch(struct scope *s);
void scope_join(struct scope *s, bool *outer);
