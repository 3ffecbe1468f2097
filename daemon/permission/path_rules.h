/* Judging a path: which of its spellings each rule may see, and whether it is outside. */
#pragma once

#include "daemon/permission/rules.h"

struct path_subject {
	const char *spelled;
	const char *resolved; /* absolute, with links followed */
	const char *base;     /* what a relative spelling starts from */
	bool is_directory;
	bool operand; /* of a shell command */
};

const struct rule_entry *path_rule(const struct gate *g, const char *permission,
				   const struct path_subject *path);
/* Whether a `read` rule of g or a parent denies a resolved path. May run off the loop. */
bool path_read_denied(const struct gate *g, const char *resolved, bool is_directory);
/* Whether the `read` rule that decides on a file is the user's own allow, and names that file or
 * its kind of secret file, for g or a parent. May run off the loop. */
bool path_read_is_named(const struct gate *g, const char *spelled, const char *resolved);
/* Adds a resolved path to v->secret_files, if it is one. */
void path_note_secret_file(const char *resolved, struct verdict *v);
/* Whether a resolved path is in the workspace, its worktree or a trusted root. */
bool path_is_inside(const struct gate *g, const char *resolved);
/* Whether external_directory has no say on it. A trusted root, and a path that the caller counts as
 * the system's, are exempt from all but a deny that singles them out. */
bool path_is_exempt(const struct gate *g, const char *resolved, bool is_directory, bool is_system);
/* Whether an external_directory rule of g or a parent denies it. May run off the loop. */
bool path_external_denied(const struct gate *g, const char *resolved, bool is_directory);
/* The external_directory rule's say on the directory that is or holds a path. Ignores g->parent. */
void path_judge_external(const struct gate *g, const char *resolved, bool is_directory,
			 struct verdict *v);
