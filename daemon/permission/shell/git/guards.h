/* The guards on Git commands, and the authorization to write Git's metadata. */
#pragma once

#include "daemon/permission/shell/git/forecast_verdict.h"
#include "daemon/permission/shell/git/remade_refs.h"
#include "daemon/permission/shell/judge.h"

/* What one line has shown so far. Zeroed is nothing. */
struct git_guards {
	struct git_write {
		char *piece, *always;
		const struct rule *rule;
	} * writes;
	size_t write_count;
	char *first_writer; /* the first command that cannot work without the authorization */
	char *outsider;	    /* the first that must not run while the metadata is writable */
	struct git_refs deleted;
	struct git_changes earlier;
};

/* Takes in each command of the line, Git's or not. */
void git_guards_see_run(struct git_guards *guards, const struct gate *g,
			const struct shell_line *line, const struct run *run, struct verdict *v);
/* A piece that must not run while the metadata is writable. */
void git_guards_see_outsider(struct git_guards *guards, const char *piece);
/* Judges git_metadata for the whole line. */
void git_guards_conclude(const struct git_guards *guards, const struct gate *g, struct verdict *v);
void drop_git_guards(struct git_guards *guards);
