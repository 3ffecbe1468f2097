/* Judging a command line. */
#pragma once

#include "daemon/permission/gate.h"

struct shell_line {
	const char *text;
	const char *directory;	       /* absolute */
	const char *expected_git_head; /* NULL if the call gave none */
	bool foreign_syntax;	       /* for a shell that the reader does not know */
	struct git_facts *git_facts;   /* see git/facts.h; with NULL, the worst is assumed */
	/* What undo could not bring back, from checkpoint_unprotected; NULL outside a turn. */
	const struct strv *unprotected;
};

/* A whole command line: rules, paths, risk and the Git guards. */
void gate_judge_shell(const struct gate *g, const struct shell_line *line, struct verdict *v);

/* The shell that the `shell` key chooses, and whether its syntax is not the one that is read here.
 */
const char *shell_program(const struct config *c);
bool shell_is_foreign(const struct config *c);
