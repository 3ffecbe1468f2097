/* What a Git command line does. */
#pragma once

#include "daemon/format/bash/run.h"

struct git_line {
	struct options global; /* before the verb; its operands are the verb and the rest */
	const char *verb;      /* "" if there is none */
	struct options options;
	enum {
		GIT_READS,
		GIT_WRITES_FILES,
		GIT_MAY_WRITE_METADATA, /* makes a repository, or is not a verb that we know */
		GIT_WRITES_METADATA,
	} effect;
	bool rewrites;	     /* replaces commits or moves a tag */
	bool forces_blindly; /* a forced push without a full lease */
	bool dry;	     /* it only says what it would do */
};

extern const struct option_set git_global_valued;

/* `args` are those after `git`. */
struct git_line git_line_read(struct arena *a, struct args args);
/* Where the command finds its repository; not absolute if that cannot be told. The caller frees it.
 */
char *git_line_directory(const struct git_line *git, const struct run *run);
bool git_is_verb(const char *word);
/* Whether a setting's value is anything but one of Git's spellings of false. */
bool git_is_true(const char *value);
