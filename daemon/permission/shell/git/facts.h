/* Lists of a repository's files: getting them from Git, comparing them and naming them. */
#pragma once

#include "common/buf.h"
#include "daemon/process/git_facts.h"

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The questions here are for `facts`, about the repository at `directory`. */
struct git_source {
	struct git_facts *facts; /* NULL answers nothing */
	const char *directory;
};

/* Asks `git words rest`. `rest` may be NULL. */
const struct git_answer *git_paths_ask(struct git_source s, const char *const *words,
				       const struct strv *rest);
/* The names that `git diff words -- pathspecs` lists, from the top of the worktree. Submodules are
 * left out, since Git does not write into them. `pathspecs` may be NULL. */
const struct git_answer *git_paths_diff(struct git_source s, const char *const *words,
					const struct strv *pathspecs);
/* Appends the names of `from` that are in `other`, or with !present those that are not. */
void git_paths_select(const struct strv *from, bool present, const struct strv *other,
		      struct strv *out);
/* Appends the first few names, each once, and how many more there are. */
void git_paths_name(const struct strv *names, struct buf *out);
